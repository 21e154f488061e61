import multiprocessing

import pytest

import amiss
from amiss.runtime import forks
from amiss.samples import normal_orders
from tests.methods.registered import fitted, related_columns

ORDERS = normal_orders(300)
JOBS = {
    "fit a frame": lambda: amiss.fit(ORDERS).scan(ORDERS).rows,
    "read a file": lambda: amiss.scan("orders.csv").rows,
    "top": lambda: fitted("table.pca.PCA").scan(related_columns(50)).top(3),
    "explain": lambda: fitted("table.pca.PCA").scan(related_columns(50)).explain([3]),
    "events": lambda: fitted("series.var.VAR").scan(related_columns(50)).events,
}


def run(name):
    forks._PATIENCE_SECONDS = 0.3
    try:
        return len(JOBS[name]())
    except amiss.AmissError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", JOBS)
def test_a_forked_child_gets_its_result_or_a_clear_error_but_never_hangs(cli, name):
    ORDERS.write_csv("orders.csv")
    expected = len(JOBS[name]())
    with multiprocessing.get_context("fork").Pool(1) as pool:
        outcome = pool.apply_async(run, (name,)).get(60)
    assert outcome == expected or "spawn" in outcome
