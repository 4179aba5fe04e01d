from shoal.web.charts.gauges import gauge
from shoal.web.charts.geometry import percent
from verifiers.benchmark.spec import Criterion


def test_the_scale_ends_where_the_quantity_does():
    criterion = Criterion(name="Finds them", quantity="auroc", at_least=0.85)
    assert gauge(criterion, 0.5, 1, (0, 1)).value.x == percent(1)
