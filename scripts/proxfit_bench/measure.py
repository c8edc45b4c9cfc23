"""Time both sides of one workload."""

from dataclasses import replace

from .cache import Cache
from .calibration import calibrate, contenders, peers_of
from .ours import MPIRUN, Proxfit, arguments
from .problem import Instance
from .processes import LIMIT_SECONDS, RunFailed
from .results import SHORT_SECONDS, Result, Timing, median_run
from .session import peer_session
from .trials import OURS, Trial, Trials
from .workloads import PLOTTED, Workload

CLOSE = 1.2  # a runner-up within this factor of a short winner is timed as well
REFERENCE = 1e-3  # F* is sought at this share of the workload's accuracy
COUNTS = ("passes", "grams", "allreduces")
CURVE_TOLERANCES = (1e-1, 1e-2, 1e-4, 1e-8)


def _peer_timing(run: Trial, trials: Trials, finished: bool) -> Timing:
    label = f"{run.solver} {run.tolerance:g}{'' if finished else ', unfinished'}"
    return Timing(label, run.seconds, trials.error(run.objectives) if run.objectives else None)


def _time_peer(cache: Cache, workload: Workload, trials: Trials, chosen: Trial) -> Timing:
    run = chosen
    if chosen.seconds < SHORT_SECONDS or chosen not in trials.fresh:
        with peer_session(cache, chosen.solver, workload.problem) as attempt:
            run = median_run(
                lambda: attempt(chosen.tolerance, LIMIT_SECONDS), lambda each: each.seconds
            )
    return _peer_timing(run, trials, finished=bool(run.objectives))


def _time_peers(cache: Cache, workload: Workload, trials: Trials) -> list[Timing]:
    field = contenders(workload, trials)
    if not field:  # the shortest of the peers' last trials is a lower bound on their time
        last = [min(trials.of(peer), key=lambda run: run.tolerance) for peer in peers_of(workload)]
        return [_peer_timing(min(last, key=lambda run: run.seconds), trials, finished=False)]
    close = [
        run for run in field[1:2] if run.seconds < min(CLOSE * field[0].seconds, SHORT_SECONDS)
    ]
    timings = [_time_peer(cache, workload, trials, run) for run in field[:1] + close]
    return sorted(timings, key=lambda timing: timing.seconds)


def _time_ours(
    ours: Proxfit, instance: Instance, trials: Trials, accuracy: float, launcher: tuple[str, ...]
) -> Timing:
    words = arguments(instance, ours.cache, accuracy)
    launch = ours.launch_seconds if launcher else 0

    def run() -> Timing:
        timed, report = ours.fit(words, launcher)
        own = report["seconds"]
        # The launcher's start-up varies, so its removal must not eat into the work itself.
        seconds = max(timed.seconds - own["read"] - launch, own["solve"] + own["write"])
        counts = {name: report[name] for name in COUNTS if name in report}
        return Timing(OURS, seconds, None, timed.megabytes, counts)

    timing = median_run(run, lambda each: each.seconds)
    return replace(timing, error=trials.error(ours.last_objectives(instance)))


def _curves(
    ours: Proxfit, instance: Instance, workload: Workload, trials: Trials
) -> dict[str, list[tuple[float, float]]]:
    """Error against time: ours measured now, the peers' from their trials."""
    best = contenders(workload, trials)[0]
    tried = {f"{run.tolerance:g}" for run in trials.of(best.solver)}
    looser = [best.tolerance * factor for factor in (10, 100, 1000)]
    if missing := [each for each in looser if f"{each:g}" not in tried and each <= 10]:
        with peer_session(ours.cache, best.solver, workload.problem) as attempt:
            for tolerance in missing:
                trials.add(attempt(tolerance, LIMIT_SECONDS))
    runs = [ours.trial(instance, each) for each in (*CURVE_TOLERANCES, workload.accuracy)]
    runs += [run for run in trials.all if run.solver != OURS and run.objectives]
    curves: dict[str, list[tuple[float, float]]] = {}
    for run in sorted(runs, key=lambda each: -each.tolerance):
        curves.setdefault(run.solver, []).append((run.seconds, trials.error(run.objectives)))
    return curves


def _seek_optimum(ours: Proxfit, instance: Instance, trials: Trials, accuracy: float) -> str:
    """Make sure of one tight run. If that fails, say why and make do with an ordinary one."""
    tight = REFERENCE * accuracy
    try:
        if not any(run.tolerance <= tight for run in trials.of(OURS)):
            trials.add(ours.trial(instance, tight))
    except RunFailed as failure:
        trials.add(ours.trial(instance, accuracy))
        return f"at --tol {tight:g}, {failure}"
    return ""


def measure(ours: Proxfit, workload: Workload, earlier_peers: list[Timing] | None) -> Result:
    """With earlier_peers, only proxfit runs."""
    cache, accuracy = ours.cache, workload.accuracy
    instance = cache.instance(workload.problem)
    trials = Trials(cache.trials(workload.problem), workload.optimum)
    result = Result(accuracy, earlier_peers or [])
    try:
        result.failure = _seek_optimum(ours, instance, trials, accuracy)
        if workload.peers and earlier_peers is None:
            calibrate(cache, workload, trials)
            result.peers = _time_peers(cache, workload, trials)
        result.alone = _time_ours(ours, instance, trials, accuracy, ())
        if workload.peers:
            result.ranks = _time_ours(ours, instance, trials, accuracy, MPIRUN)
        if workload.name in PLOTTED and earlier_peers is None and contenders(workload, trials):
            result.curves = _curves(ours, instance, workload, trials)
    except RunFailed as failure:
        result.failure = str(failure)
    return result
