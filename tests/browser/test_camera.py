"""Where the camera points when a picture opens, and when the canvas changes size."""

from support.browser import open_canvas

SEEN = """selector => {
  const pane = document.querySelector(".pane").getBoundingClientRect();
  const boxes = [...document.querySelectorAll(selector)].map((e) => e.getBoundingClientRect());
  return boxes.length && boxes.every((box) => box.width && box.left >= pane.left
    && box.right <= pane.right && box.top >= pane.top && box.bottom <= pane.bottom);
}"""


def test_a_model_opens_whole_and_stays_so_when_the_window_shrinks(page, site):
    open_canvas(page, site, "demo:transformer")
    assert page.evaluate(SEEN, ".sheet .card")
    page.set_viewport_size({"width": 800, "height": 520})
    page.wait_for_function(SEEN, arg=".sheet .card")


def test_the_selected_node_stays_in_view_when_the_canvas_loses_room(page, site):
    open_canvas(page, site, "demo:nested-loops", selected="out")
    page.set_viewport_size({"width": 700, "height": 360})
    page.wait_for_function(SEEN, arg=".sheet .card.selected")
