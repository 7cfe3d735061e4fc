from calibrum.testing import AnalysisConformance

from acme_analysis.analysis import TailMean


class TestTailMean(AnalysisConformance):
    plugin = TailMean(share=0.2)
    # The output's two values are uniform on (0, 1) and on (1, 3).
    expected = {"mean": [0.9, 2.8]}
