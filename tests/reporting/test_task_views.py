from oncobench.reporting.task_views import TASK_VIEWS
from oncobench.tasks import TASK_KINDS


def test_task_views_cover_every_task_kind():
    assert TASK_VIEWS.keys() == TASK_KINDS.keys()
