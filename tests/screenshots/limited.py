"""A drawing task with tight limits for one site only, so that the others pass on a machine of any speed."""

from pageshape.features.visual.drawings import Limits
from pageshape.screenshots.worker import Setup, draw_task

LIMITED = "https://a.example"


def draw_within_limits(limits, jobs):
    (job,) = jobs
    return draw_task(Setup(limits if job.url.startswith(LIMITED) else Limits(), yields=False), jobs)
