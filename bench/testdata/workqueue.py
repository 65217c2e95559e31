"""Runs /bin/true under Work Queue, and writes the time to the file "took".

usage: workqueue.py WORKER TASKS CORES

The clock starts once the worker has run one task, as it does for gw.
"""

import subprocess
import sys
import time
from pathlib import Path

from ndcctools import work_queue


def run(manager, tasks):
    for _ in range(tasks):
        task = work_queue.Task("/bin/true")
        task.specify_cores(1)
        manager.submit(task)
    for _ in range(tasks):
        task = manager.wait(60)
        if not task or task.result != work_queue.WORK_QUEUE_RESULT_SUCCESS or task.return_status != 0:
            sys.exit("a task failed, or none ended for a minute")


program, tasks, cores = sys.argv[1:]
# A manager with no project name reports to no catalog, and a worker that is given
# an address asks none.
manager = work_queue.WorkQueue(port=0)
worker = subprocess.Popen([program, "--cores", cores, "--workdir", ".", "--single-shot", "127.0.0.1", str(manager.port)])
try:
    run(manager, 1)
    start = time.monotonic()
    run(manager, int(tasks))
    Path("took").write_text(f"{time.monotonic() - start:f}s")
finally:
    worker.terminate()
    worker.wait()
