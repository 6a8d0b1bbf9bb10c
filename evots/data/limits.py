"""How much input evots takes. Each limit is checked before the memory is spent."""

MAX_BYTES = 4 * 10**9
MAX_VALUES = 500 * 10**6
MAX_COLUMNS = 250_000
MAX_FILES = 10**6
MAX_LINE_BYTES = 16 * 10**6


def check_bytes(size: int, input_name: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{input_name} holds more than the limit of {MAX_BYTES / 1e9:g} GB: use a part of it."
        )


def check_values(count: int, input_name: str, fix: str = "use a part of it") -> None:
    if count > MAX_VALUES:
        raise ValueError(
            f"{input_name} gives {count:,} values, and the limit is {MAX_VALUES:,}: {fix}."
        )


def check_columns(count: int, input_name: str) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(
            f"{input_name} has {count:,} columns, and the limit is {MAX_COLUMNS:,}: "
            "save it with a row per sample."
        )


def check_line(size: int, input_name: str) -> None:
    if size > MAX_LINE_BYTES:
        raise ValueError(
            f"{input_name} has a line longer than the limit of {MAX_LINE_BYTES / 1e6:g} MB: "
            "save it with a row per sample."
        )


def check_files(count: int, input_name: str) -> None:
    if count > MAX_FILES:
        raise ValueError(
            f"{input_name} holds more than the limit of {MAX_FILES:,} files: use a part of it."
        )
