import ipaddress


def network_of(address: str) -> str:
    """What counts as one address. One IPv6 host commonly has a whole /64 to choose from."""
    if ":" not in address:
        return address
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
