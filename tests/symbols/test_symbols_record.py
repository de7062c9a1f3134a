"""Real recordings have true names."""

import re
import signal
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from support import CLI, DEADLINE, folded, profattach, total, wait_until
from support.agent import await_recording
from support.dotnet import traceevent
from symbols.loads import busy_node, busy_redis
from symbols.probing import HOST, RED, Host, build_plugin, debug_file, read, run, stripped

TRACE = "out.nettrace"


def record_host(*commands):
    done = profattach("record", "-o", TRACE, "--", HOST, input="\n".join(commands) + "\n")
    return done, folded(TRACE)


@pytest.mark.parametrize("id_kind", ["sha1", "none"])
def test_libraries_that_take_turns_at_one_address_are_told_apart(id_kind):
    red, blue = (build_plugin(f"{colour}.so", colour, f"-Wl,--build-id={id_kind}")
                 for colour in ("red", "blue"))
    turn = [f"load {red}", "spin 9", "unload", f"load {blue}", "marked 6", "unload"]

    done, stacks = record_host(*turn * 40)

    loads = re.findall(r"^0x\w+ 0x\w+$", done.stdout, re.M)
    assert len(loads) == 80 and loads[-1] == loads[-2]
    for stack in (stack for stack in stacks if "host_spin" in stack):
        wrong = "red" if "host_marked_spin" in stack else "blue"
        assert not any(name.startswith(wrong) for name in stack), stack
    in_red, in_blue = total(stacks, "red_hidden"), total(stacks, "blue_hidden")
    assert in_red and in_blue and in_red + in_blue > 0.85 * total(stacks, "host_spin")


@pytest.mark.parametrize("id_kind", ["sha1", "none"])
def test_they_are_told_apart_when_the_process_has_ended_before_the_recorder_hears(spawn, id_kind):
    red, blue = (build_plugin(f"{colour}.so", colour, f"-Wl,--build-id={id_kind}")
                 for colour in ("red", "blue"))
    with Host(CLI, "run", "--") as host:
        host.load(blue)
        recorder = spawn(CLI, "record", host.pid, "-o", TRACE)
        await_recording(host.pid)
        recorder.send_signal(signal.SIGSTOP)
        for command in ["unload", f"load {red}", "spin 90", "unload", f"load {blue}", "marked 90"]:
            host.tell(command)
        host.stdin.close()
        assert host.wait(DEADLINE) == 0
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(DEADLINE) == 0

    marked = Counter({stack: us for stack, us in folded(TRACE).items()
                      if "host_marked_spin" in stack})
    assert total(marked, "blue_hidden") and not total(marked, "red_hidden")


def test_a_stripped_recording_is_named_later_from_a_debug_folder():
    _, stacks = record_host(f"load {stripped(RED, 'red.so')}", "spin 300")
    debug_file(RED, "symbols/4.2/red.debug")

    later = folded(TRACE, "--debug-dir", "symbols")

    unnamed = {stack[-1] for stack in stacks if stack[-1].startswith("red.so+0x")}
    assert total(stacks, "red_hidden") == 0
    assert total(later, "red_hidden") == max(total(stacks, name) for name in unnamed) > 200_000
    assert any(stack[-3:-1] == ("red_exported", "red_hidden") for stack in later)
    assert "nowhere" in profattach("report", TRACE, "--debug-dir", "nowhere", status=2).stderr


def test_traceevent_gives_every_frame_the_name_that_we_do():
    record_host(f"load {RED}", "spin 300")

    samples = [event for event in traceevent(TRACE, stacks=True).events if event["event"] == "cpu"]

    leaves = [frames[-1] for frames in read(TRACE)]
    assert any(sample["stack"][:3] == ["red_hidden", "red_exported", "host_spin"]
               for sample in samples)
    for sample, leaf in zip(samples, leaves, strict=True):
        assert leaf.unnamed or sample["stack"][0] == leaf.function


def test_a_hostile_symbol_stays_text():
    library = Path("hostile.so").absolute()
    library.write_bytes(RED.read_bytes().replace(b"red_hidden\0", b"a;\n\x1b[2J\xff<b\0"))

    done, stacks = record_host(f"load {library}", "spin 200")

    assert "\x1b" not in done.stdout + done.stderr
    assert not any("\x1b" in name for stack in stacks for name in stack)
    assert any(stack[at + 1].endswith("[2J\ufffd<b") for stack in stacks
               for at in range(len(stack) - 1) if stack[at] == "red_exported")


def test_a_killed_recorder_leaves_names(spawn):
    def has_names():
        report = profattach("report", TRACE, "--format", "folded", status=None)
        return "host_spin;red_exported;red_hidden" in report.stdout

    with Host(CLI, "run", "--") as host:
        host.load(RED)
        host.tell(f"spin {DEADLINE * 1000}")
        recorder = spawn(CLI, "record", host.pid, "-o", TRACE)
        wait_until(has_names, "names in the growing file")
        recorder.kill()
        recorder.wait()
    assert has_names()


def test_node_has_names_for_its_cpp_and_its_generated_code():
    with busy_node([CLI, "run", "--"]) as node:
        profattach("record", node.pid, "-d", "2s", "-o", TRACE)

    leaves = [frames[-1] for frames in read(TRACE)]
    assert any("crunchNumbers" in leaf.function and leaf.module == "[jit]" for leaf in leaves)
    assert any(leaf.function.startswith("v8::internal::") for leaf in leaves)


def shares(counts):
    return {name: count / sum(counts.values()) for name, count in counts.items()}


def test_the_top_functions_of_redis_agree_with_perf(need, spawn):
    need("redis-server")
    perf = [need("perf"), "--buildid-dir", "cache"]
    with busy_redis([CLI, "run", "--"]) as redis:
        peer = spawn(*perf, "record", "-e", "cpu-clock:u", "-F", 4000, "-p", redis.pid, "-o",
                     "perf.data", "--", CLI, "record", redis.pid, "-F", 1000, "-d", "4s", "-o",
                     TRACE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        problem = peer.communicate(timeout=DEADLINE)[1]
    if b"perf_event_paranoid" in problem:
        pytest.skip("perf is not permitted")

    # System time lands in libc, so the program's own named functions are compared.
    script = run(*perf, "script", "-i", "perf.data", "-F", "ip,sym,dso")
    theirs = shares(Counter(re.findall(r"^ *\w+ (\w+) \(.*/redis-[\w-]+\)$", script, re.M)))
    leaves = Counter(frames[-1].function for frames in read(TRACE)
                     if frames[-1].module.startswith("redis-")
                     and re.fullmatch(r"\w+", frames[-1].function))
    ours = shares(leaves)
    for name in sorted(theirs, key=theirs.get)[-5:] + sorted(ours, key=ours.get)[-5:]:
        share = theirs.get(name, 0)
        noise = 4 * (share * (1 - share) / sum(leaves.values())) ** 0.5
        assert ours.get(name, 0) == pytest.approx(share, abs=0.03 + noise), name


@pytest.mark.parametrize("name", ["eventpipe-dotnetcore2.1-linux-x64-objver3.netperf",
                                  "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace"])
def test_managed_frames_of_real_traces_are_named_from_the_rundown(shared_data, name):
    with zipfile.ZipFile(shared_data / "nettrace" / f"{name}.zip") as archive:
        trace = archive.extract(archive.namelist()[0])

    leaves = [frames[0] for frames in read(trace)]

    methods = [leaf for leaf in leaves if leaf.managed]
    assert len(methods) > 0.9 * len(leaves) > 0
    assert all(re.fullmatch(r".+\..+\(.*\)", leaf.function) and leaf.module for leaf in methods)
    assert "System.Private.CoreLib" in {leaf.module for leaf in methods}
