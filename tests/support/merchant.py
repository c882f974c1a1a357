"""A merchant who uses the back office's pages over HTTP, and fails on any error status."""

from html.parser import HTMLParser
from urllib.parse import urljoin


class FormParser(HTMLParser):
    """Collects the action and the initial field values of each form, as a browser submits them."""

    def __init__(self, html):
        super().__init__()
        self.forms = []
        self._select_name = None
        self.feed(html)

    def handle_starttag(self, tag, attribute_list):
        attributes = dict(attribute_list)
        name, value = attributes.get("name"), attributes.get("value")
        if tag == "form":
            self.forms.append((attributes.get("action", ""), {}))
        elif tag == "select":
            self._select_name = name
        elif tag == "option" and "selected" in attributes:
            self.forms[-1][1][self._select_name] = value
        elif tag == "input" and name:
            is_toggle = attributes.get("type") in ("checkbox", "radio")
            if not is_toggle or "checked" in attributes:
                self.forms[-1][1][name] = value or ""


class Merchant:
    def __init__(self, client, base_url):
        self._client = client
        self.base_url = base_url

    def get_page(self, path):
        return self._send_request("GET", path)

    def submit_form(self, path, fields):
        return self._send_request("POST", path, data=fields)

    def read_form(self, path, field_name):
        """Return the action and fields of the first form at `path` that has `field_name`."""
        forms = FormParser(self.get_page(path).text).forms
        return next((action or path, fields) for action, fields in forms if field_name in fields)

    def read_price_form(self, plu, price):
        field_name = f"unit_price:{plu}"
        action, fields = self.read_form(f"/prices/product?plu={plu}", field_name)
        return action, fields | {field_name: price}

    def sign_in(self, password):
        action, fields = self.read_form("/sign-in", "password")
        self.submit_form(action, fields | {"password": password})

    def _send_request(self, method, path, **options):
        url = urljoin(self.base_url, path)
        response = self._client.request(method, url, follow_redirects=True, timeout=90, **options)
        assert response.status_code == 200, f"{method} {path}: {response.status_code}"
        if (method, path) != ("GET", "/sign-in"):
            assert response.url.path != "/sign-in", f"{method} {path}: signed out"
        return response
