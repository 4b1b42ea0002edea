"""`replay` on what sysstat prints, and on samples that lie outside the scale."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from command_line import run

USE = [10.5, 20, 40, 25, 4.5, 50]
START = datetime(2026, 3, 31, 23, 20, tzinfo=UTC)
TIMES = [START + timedelta(minutes=10 * (step + 1)) for step in range(len(USE))]
EXPECTED = {"samples": 6, "meanUsedCores": 25, "stepSeconds": 600, "gaps": 0}
SHORT = ["%user", "%nice", "%system", "%iowait", "%steal", "%idle"]
LONG = ["%usr", "%nice", "%sys", "%iowait", "%steal", "%irq", "%soft", "%guest", "%gnice", "%idle"]
MEMORY = ["kbmemfree", "kbavail", "kbmemused", "%memused", "kbbuffers", "kbcached"]
SAMPLES = list(zip(TIMES, USE, strict=True))


def shares(use, names):
    return [f"{share:.2f}" for share in (use - 3, 1, 1, 1, *[0] * (len(names) - 5), 100 - use)]


def sadf(samples=SAMPLES, names=SHORT, stamp="%Y-%m-%d %H:%M:%S UTC", cpus=("-1",), host="db1"):
    lines = [f"# hostname;interval;timestamp;CPU;{';'.join(names)}"]
    for time, use in samples:
        when = time.strftime(stamp) if stamp else str(int(time.timestamp()))
        lines += [";".join([host, "600", when, cpu, *shares(use if cpu == "-1" else 99, names)]) for cpu in cpus]
    return "\n".join(lines) + "\n"


def sadf_memory():
    rows = [f"db1;600;{time:%Y-%m-%d %H:%M:%S} UTC;100;600;400;40.00;100;400\n" for time in TIMES]
    return f"# hostname;interval;timestamp;{';'.join(MEMORY)}\n" + "".join(rows)


def section(names, rows, clock="%H:%M:%S", average="Average:"):
    """`rows` are times with their cells."""
    lines = [[(rows[0][0] - timedelta(minutes=10)).strftime(clock), *names]]
    lines += [[time.strftime(clock), *cells] for time, cells in rows] + [[average, *rows[0][1]]]
    return "\n" + "".join("".join(f"{cell:<11} " for cell in line) + "\n" for line in lines)


def sar(samples=SAMPLES, names=SHORT, cpus=("all",), **form):
    rows = [(time, [cpu, *shares(use if cpu == "all" else 99, names)]) for time, use in samples for cpu in cpus]
    return section(["CPU", *names], rows, **form)


def banner(date="03/31/26", host="db1"):
    return f"Linux 6.1.0-18-amd64 ({host}) \t{date} \t_x86_64_\t(100 CPU)\n"


def replay(text, *flags):
    return run("replay", "-", "--cores", "100", "--memory", "1000", "-o", "json", *flags, stdin=text)


def replayed(text, *flags):
    result = replay(text, *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


RESTART = "db1;-1;2026-03-31 23:55:00 UTC;LINUX-RESTART\t(100 CPU)\ndb1;-1;2026-03-31 23:56:00 UTC;COM 1;2\n"
SAR_RESTART = "\n23:55:00     LINUX RESTART\t(100 CPU)\n23:56:00     COM patch 7\n"
LOAD = section(["runq-sz", "plist-sz", "ldavg-1"], [(time, ["1", "300", "0.52"]) for time in TIMES])
SOFTNET = section(["CPU", "total/s", "dropd/s"], [(time, ["all", "3.00", "0.00"]) for time in TIMES])
SAME = {
    "sadf -d": sadf(),
    "sadf -d -U": sadf(stamp=None),
    "sadf -d -t": sadf(stamp="%Y-%m-%d %H:%M:%S"),
    "sadf -d -- -u ALL -P ALL": sadf(names=LONG, cpus=("-1", "0", "1")),
    "sadf with a restart": sadf(SAMPLES[:3]) + RESTART + sadf(SAMPLES[3:]),
    "sadf with decimal commas": sadf().replace(".", ","),
    "sadf saved by a spreadsheet": sadf().replace(";", ",").replace("\n", ",,\r\n"),
    "sadf with its columns reversed, in capitals": "".join(
        ";".join(reversed(line.upper().split(";"))) + "\n" for line in sadf().splitlines()
    ),
    "sar turned into CSV": "".join(",".join(line.split()) + "\n" for line in (banner() + sar()).splitlines()),
    "sar": banner() + sar(),
    "sar without its banner": sar(),
    "sar -u ALL -P ALL": banner() + sar(names=LONG, cpus=("all", "0", "1")),
    "sar with a 12-hour clock": banner("03/31/2026") + sar(clock="%I:%M:%S %p"),
    "sar with a zone": banner("Tuesday 31 March 2026") + sar(clock="%I:%M:%S %p IST"),
    "sar in German": banner("31.03.2026") + sar(average="Durchschn.:").replace(".", ","),
    "sar in Japanese": banner("2026年03月31日") + sar(clock="%H時%M分%S秒", average="平均値:"),
    "sar in Korean": banner("2026년 03월 31일") + sar(clock="%H시 %M분 %S초", average="평균값:"),
    "sar with a restart": banner() + sar(SAMPLES[:3]) + SAR_RESTART + sar(SAMPLES[3:]),
    "sar with other sections": banner() + LOAD + sar() + SOFTNET + LOAD,
    "sar of two days": banner() + sar(SAMPLES[:4]) + banner("04/01/26") + sar(SAMPLES[4:]),
    "sar of two days, the later first": banner("01/04/26") + sar(SAMPLES[4:]) + banner("31/03/26") + sar(SAMPLES[:4]),
}


@pytest.mark.parametrize("name", SAME)
def test_use_is_all_that_is_not_idle(name):
    result = replayed(SAME[name])
    assert {key: result[key] for key in EXPECTED} == EXPECTED
    assert result["memory"] is None


def sar_memory(names, cells):
    return section(names, [(time, cells.split()) for time in TIMES])


@pytest.mark.parametrize(
    "text",
    [
        sadf() + sadf_memory(),
        sadf_memory() + sadf(),
        banner() + sar() + sar_memory(MEMORY, "100 600 400 40.00 100 400"),
        banner() + sar() + sar_memory([MEMORY[0], *MEMORY[2:]], "100 900 90.00 100 400"),
    ],
    ids=["sadf", "sadf, memory first", "sar", "an older sar, which counts the cache as used"],
)
def test_the_memory_section_is_replayed_too(text):
    result = replayed(text)
    assert (result["meanUsedCores"], result["memory"]["meanUsedBytes"]) == (25, 400)


@pytest.mark.parametrize(("text", "column"), [(sadf(), "%user"), (sadf(), "5"), (sar(), "%USER"), (sar(), "3")])
def test_a_column_can_be_picked(text, column):
    assert replayed(text, "--column", column)["meanUsedCores"] == 22


def test_a_table_with_its_own_column_of_cpu_use_is_not_taken_for_sysstats():
    rows = "".join(f"{time:%F %T},{use},1,2\n" for time, use in SAMPLES)
    result = replayed(f"time,cpu,%user,%idle\n{rows}")
    assert {key: result[key] for key in EXPECTED} == EXPECTED


def test_an_interval_without_a_tick_is_a_gap():
    text = sadf().replace(";".join(shares(40, SHORT)), ";".join(["0.00"] * 6))
    assert [replayed(text)[key] for key in ("samples", "meanUsedCores", "gaps")] == [5, 22, 1]


@pytest.mark.parametrize(
    ("text", "flags", "why"),
    [
        (sadf() + sadf(host="db2"), [], "several hosts, db1"),
        (banner() + sar() + banner(host="db2") + sar(), [], "several hosts, db1"),
        ('{"sysstat": {"hosts": []}}', [], "sadf -d"),
        (sar(cpus=("0", "1")), [], "only single CPUs"),
        (sadf(), ["--column", "%busy"], 'no column "%busy"'),
        (sadf().replace(";60.00", ";sixty"), [], '-:4: CPU (100 - %idle): "sixty" is not a number'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_what_cannot_be_replayed_is_named(text, flags, why):
    result = replay(text, *flags)
    assert (result.returncode, why in result.stderr) == (1, True), result.stderr


def as_prometheus(values):
    points = [[time.timestamp(), value] for time, value in zip(TIMES, values, strict=True)]
    return json.dumps({"data": {"resultType": "matrix", "result": [{"metric": {}, "values": points}]}})


def as_csv(values):
    return "time,cpu\n" + "".join(f"{time:%F %T},{value}\n" for time, value in zip(TIMES, values, strict=True))


@pytest.mark.parametrize("save", [as_prometheus, as_csv])
@pytest.mark.parametrize(
    ("odd", "samples", "mean"),
    [
        ("-0.3", 6, 25),
        ("-2.8e-14", 6, 25),
        ("-5", 6, 25),
        ("104", 6, 41.666667),
        *[(word, 5, 30) for word in ("NaN", "+Inf", "-Inf")],
    ],
)
@pytest.mark.parametrize("at", [0, 2, 5])
def test_a_sample_just_outside_the_scale_is_clamped_and_one_without_a_value_is_a_gap(save, odd, samples, mean, at):
    result = replayed(save([odd if step == at else "30" for step in range(6)]))
    assert (result["samples"], result["meanUsedCores"]) == (samples, mean)


@pytest.mark.parametrize("save", [as_prometheus, as_csv])
@pytest.mark.parametrize(
    ("usual", "odd", "flags", "why"),
    [
        ("30", "-5.1", [], "below zero by more than 5%"),
        ("0.3", "-0.06", ["--full-scale", "1"], "below zero by more than 5%"),
        ("30", "106", [], "more than a full node"),
    ],
)
def test_a_sample_far_outside_the_scale_is_refused(save, usual, odd, flags, why):
    result = replay(save([usual, usual, odd, usual, usual, usual]), *flags)
    assert (result.returncode, why in result.stderr) == (1, True), result.stderr


def test_a_few_prometheus_samples_far_below_zero_are_gaps_and_many_are_refused():
    def with_negatives(count):
        points = [[TIMES[0].timestamp() + 60 * step, "-300" if step < count else "30"] for step in range(20)]
        return replay(json.dumps({"data": {"resultType": "matrix", "result": [{"metric": {}, "values": points}]}}))

    few = with_negatives(2)
    assert (few.returncode, "2 such samples left out" in few.stderr) == (0, True), few.stderr
    assert with_negatives(3).returncode == 1


def test_memory_on_another_scale_is_left_out_with_the_whole_cause():
    result = replay('time;cpu;mem\n0;10;40\n60;20;40\n120;30;"4;0"\n180;30;40\n')
    assert result.returncode == 0
    assert 'memory is left out: "4;0" is not a number' in result.stderr
