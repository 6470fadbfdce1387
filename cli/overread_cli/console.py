"""Where a person who has started Overread should go next."""


def way_in(url: str) -> tuple[str, str]:
    """What to say, and the link. Until there is an admin, it is a one-time link that makes one."""
    from overread_runtime.backends import open_backends
    from overread_runtime.record.people import invite_first_admin

    backends = open_backends()
    record, url = backends.record, (backends.settings.public_url or url).rstrip("/")
    with record.write() as db:
        path = invite_first_admin(db)
    record.close()
    if path is None:
        return "The console is at", f"{url}/"
    return "Open the console, and make the first admin, at", f"{url}{path}"
