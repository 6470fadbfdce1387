"""Where a person who has started Overread should go next."""


def first_invitation() -> str | None:
    """Until there is an admin, the path of a one-time link that makes one."""
    from overread_runtime.backends import open_backends
    from overread_runtime.record.people import invite_first_admin

    record = open_backends().record
    with record.write() as db:
        path = invite_first_admin(db)
    record.close()
    return path


def way_in(url: str, invitation: str | None) -> tuple[str, str]:
    """What to say, and the link."""
    if invitation is None:
        return "The console is at", f"{url}/"
    return "Open the console, and make the first admin, at", f"{url}{invitation}"
