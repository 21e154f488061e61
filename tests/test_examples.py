import re

from benchmarks.accuracy.neural import walker_figures
from examples import gait, intrusion


def flagged_shares(printed):
    return [float(share) for share in re.findall(r"([\d.]+)%", printed)]


def test_the_intrusion_example_finds_generated_attacks(capsys, tmp_path):
    intrusion.main(["--picture", str(tmp_path / "scores.png")])
    normal, *attacks = flagged_shares(capsys.readouterr().out)
    assert normal < 3
    assert min(attacks) > 95
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_the_intrusion_example_reads_a_file_without_a_header(data, tmp_path):
    table = intrusion.read_traffic(data / "kdd99" / "kdd99.csv.gz")[:300]
    table.write_csv(tmp_path / "kddcup.data", include_header=False)
    assert intrusion.read_traffic(tmp_path / "kddcup.data").equals(table)


def test_the_gait_example_finds_both_patterns_in_a_generated_walk(capsys, tmp_path):
    gait.main(["--epochs", "8", "--picture", str(tmp_path / "walk.png")])
    normal, ball_strike, shuffling, _ = flagged_shares(capsys.readouterr().out)
    assert normal < 5
    assert min(ball_strike, shuffling) > 95
    assert (tmp_path / "walk.png").read_bytes().startswith(b"\x89PNG")


def test_a_real_walker_is_warned_before_the_alarm(data):
    figures = walker_figures(gait.read_walk(data / "gait" / "GaCo07_01.parquet"))
    assert figures["shuffling flagged"] > 0.9
    assert figures["warning"] < figures["alarm"] < 20
