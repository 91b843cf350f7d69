def tracks_pages() -> bool:
    """Whether the kernel tells this process which pages were written."""
