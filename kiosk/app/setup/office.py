"""Opening the local back office to the shop's network, and its address."""

from kiosk.app.setup.draft import SettingsDraft
from kiosk.app.shop.pairing import get_office_host
from kiosk.config.schema import OfficeSettings, is_loopback
from kiosk.protocol.identity import join_address


def set_office_exposed(draft: SettingsDraft, is_exposed: bool) -> None:
    """Listen on every interface, or on loopback. An address that already qualifies is kept."""
    if is_loopback(draft.get_value("office.listen")) == is_exposed:
        draft.set_value("office.listen", "0.0.0.0" if is_exposed else "127.0.0.1")


def build_office_url(settings: OfficeSettings, lan_address: str | None = None) -> str:
    """Return the web page's URL. `lan_address` replaces HOSTNAME.local, which needs mDNS."""
    host = get_office_host(settings)
    if lan_address and host != settings.listen and not settings.web_certificate:
        host = lan_address
    uses_tls = settings.web_certificate or not is_loopback(settings.listen)
    return f"{'https' if uses_tls else 'http'}://{join_address(host, settings.web_port)}/"
