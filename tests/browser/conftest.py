from support.browser import browser, page, served, site, unchecked_page  # noqa: F401
from support.passes import add_pass  # noqa: F401
