from types import SimpleNamespace

from shoal.board.lineage import Line, Node
from shoal.web.charts.lineage import lineage_chart


def test_routes_with_no_score_stand_above_their_parents():
    def node(number, *parents):
        route = SimpleNamespace(number=number, is_main=False, title="try")
        return Node(SimpleNamespace(route=route, head_check=None, confirmation="", passing=False), list(parents), 0)

    chart = lineage_chart([node(1), node(2, 1), node(3, 1), node(4, 2, 3)], Line([], [], False), "higher")

    first, second, third, last = (float(dot.y.rstrip("%")) for _, dot in chart.dots)
    assert first > second == third > last
    assert not chart.levels
