"""The engine: trees and models lowered to instructions, run on many series at once."""
