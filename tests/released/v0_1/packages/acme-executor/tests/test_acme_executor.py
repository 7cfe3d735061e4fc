from calibrum.testing import ExecutorConformance

from acme_executor.executor import Background


class TestBackground(ExecutorConformance):
    plugin = Background(workers=1)
