"""Find each peer's loosest sufficient tolerance, and give up on peers that cannot win."""

import math
import sys

from .cache import Cache
from .peers import PEERS
from .processes import LIMIT_SECONDS
from .session import peer_session
from .trials import Trial, Trials
from .workloads import Workload

HALF_DECADES = range(-32, 1)  # tolerances from 1e-16 to 1
LONGEST_STEP = 6
NO_ROOM = 1 / 3  # an error above this share of the target leaves no room for a looser run
CUT_OFF = 1.2  # times the best peer so far
WORTH_SAVING = 0.9  # a looser run is tried only if it might take less than this share


def _rung(tolerance: float) -> int:
    return round(2 * math.log10(tolerance))


def _tolerance(rung: int) -> float:
    return float(f"{3 if rung % 2 else 1}e{rung // 2}")


def peers_of(workload: Workload) -> dict[str, float]:
    """Each peer, with the tolerance to try first."""
    entries = (entry.partition(":") for entry in workload.peers.split())
    return {name: float(first or PEERS[name].first_tolerance) for name, _, first in entries}


def contenders(workload: Workload, trials: Trials) -> list[Trial]:
    """Each peer's run at its loosest sufficient tolerance, fastest first."""
    chosen = []
    for peer in peers_of(workload):
        runs = [run for run in trials.of(peer) if trials.error(run.objectives) <= workload.accuracy]
        if runs:
            chosen.append(max(runs, key=lambda run: (run.tolerance, -run.seconds)))
    return sorted(chosen, key=lambda run: run.seconds)


def _limit(workload: Workload, trials: Trials, peer: str) -> float:
    rivals = [run for run in contenders(workload, trials) if run.solver != peer]
    return CUT_OFF * rivals[0].seconds if rivals else LIMIT_SECONDS


def _next_rung(workload: Workload, trials: Trials, peer: str) -> int | None:
    """Tighten as if error were proportional to tolerance, then bisect back."""
    runs = {_rung(run.tolerance): run for run in trials.of(peer)}
    if not runs:
        return _rung(peers_of(workload)[peer])
    excess = {rung: trials.error(run.objectives) / workload.accuracy for rung, run in runs.items()}
    enough = [rung for rung in runs if excess[rung] <= 1]
    if not enough:
        tightest = min(runs)
        in_time = runs[tightest].seconds * CUT_OFF < _limit(workload, trials, peer)
        step = math.ceil(min(2 * math.log10(excess[tightest]), LONGEST_STEP))
        return tightest - step if runs[tightest].objectives and in_time else None
    loosest = max(enough)
    if excess[loosest] > NO_ROOM:
        return None
    too_loose = min((rung for rung in runs if rung > loosest), default=None)
    if too_loose is None:
        return loosest + 2
    worthwhile = runs[too_loose].seconds < WORTH_SAVING * runs[loosest].seconds
    return (loosest + too_loose) // 2 if worthwhile and too_loose > loosest + 1 else None


def calibrate(cache: Cache, workload: Workload, trials: Trials) -> None:
    """Makes only the trials that are missing, so it also mends a calibration when F* falls."""

    def wanted(peer: str) -> float | None:
        rung = _next_rung(workload, trials, peer)
        return _tolerance(rung) if rung is not None and rung in HALF_DECADES else None

    while peer := next(filter(wanted, peers_of(workload)), None):
        with peer_session(cache, peer, workload.problem) as attempt:
            while tolerance := wanted(peer):
                trial = attempt(tolerance, _limit(workload, trials, peer))
                trials.add(trial)
                error = trials.error(trial.objectives)
                outcome = f"error {error:.1e}" if trial.objectives else "cut off"
                progress = f"{peer} at {tolerance:g}: {trial.seconds:.2f} s, {outcome}"
                print(f"{workload.name}: {progress}", file=sys.stderr)
                if not trial.objectives:
                    break
