"""Learn what normal network connections look like, then find attacks that were never shown.

    python examples/intrusion.py [KDD_FILE] [--picture FILE.png]

KDD_FILE is KDD Cup 1999's kddcup.data_10_percent.gz, with or without a header. Without one, traffic is generated.
"""

import argparse

import numpy as np
import polars as pl

import amiss

COLUMNS = """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins
logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files
num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate
same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate
dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate outcome"""
NORMAL = "normal."


def read_traffic(path: str) -> pl.DataFrame:
    table = amiss.read(path)
    table.columns = COLUMNS.split()
    return table


def generated_traffic() -> pl.DataFrame:
    rng = np.random.default_rng(0)

    def connections(outcome, rows, service, sent, received, count, failing) -> pl.DataFrame:
        failures, size = rng.beta(1 + 50 * failing, 51 - 50 * failing, rows), rng.normal(0, 0.4, rows)
        columns = {
            "service": service,
            "flag": np.where(rng.random(rows) < failures, "S0", "SF"),
            "src_bytes": np.round(sent * rng.lognormal(size, 0.1)),
            "dst_bytes": np.round(received * rng.lognormal(size, 0.1)),
            "count": rng.poisson(count, rows),
            "serror_rate": failures.round(2),
            "outcome": outcome,
        }
        return pl.DataFrame(columns)

    kinds = [
        (NORMAL, 3000, "http", 250, 3000, 8, 0),
        (NORMAL, 1000, "smtp", 1200, 330, 2, 0),
        (NORMAL, 600, "domain_u", 45, 110, 60, 0),
        ("syn flood.", 300, "http", 0, 0, 200, 1),
        ("upload.", 50, "http", 9000, 300, 8, 0),
    ]
    return pl.concat([connections(*kind) for kind in kinds])


def draw(rows: pl.DataFrame, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes, edges = figure.subplots(), np.geomspace(*np.quantile(rows["score"], [0.0001, 0.9999]), 80)
    for label, chosen in (("normal, held out", rows["outcome"] == NORMAL), ("attacks", rows["outcome"] != NORMAL)):
        axes.hist(rows["score"].filter(chosen), edges, alpha=0.6, label=label, log=True)
    axes.axvline(rows["score"].filter(rows["is_anomaly"]).min(), color="black", linestyle="--", label="limit")
    axes.set(xscale="log", xlabel="score", ylabel="connections")
    axes.legend()
    figure.savefig(path, dpi=80)


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traffic", nargs="?")
    parser.add_argument("--picture")
    asked = parser.parse_args(arguments)

    traffic = read_traffic(asked.traffic) if asked.traffic else generated_traffic()
    learned = (traffic["outcome"] == NORMAL) & pl.Series(np.random.default_rng(0).random(len(traffic)) < 0.75)
    model = amiss.fit(traffic.filter(learned).drop("outcome"), method="autoencoder")

    judged = traffic.filter(~learned)
    found = model.scan(judged.drop("outcome"))
    rows = found.rows.with_columns(judged["outcome"])
    for outcome, count, share in (
        rows.group_by("outcome").agg(pl.len(), pl.mean("is_anomaly")).sort("len", descending=True).iter_rows()
    ):
        typical = rows.filter(outcome=outcome, is_anomaly=True).sort("score")["row"]
        columns = found.explain([typical[len(typical) // 2]])["column"][:2] if len(typical) else []
        print(f"{outcome:<18}{count:>8,} rows {share:>7.1%} flagged  {', '.join(columns)}")
    if asked.picture:
        draw(rows, asked.picture)


if __name__ == "__main__":
    main()
