"""Where bytes come from: files, folders and zips, downloads, and pipes."""
