from support.browser import browser, page, served, site, unchecked_page  # noqa: F401
