"""Every part of Debian's python3-drmaa, as it is, on the library."""

import os
import time
import unittest
from pathlib import Path

STATE = os.environ.pop("GW_HOME")

import drmaa
from drmaa import JobControlAction as Action, JobState, JobTemplate

os.environ["GW_HOME"] = STATE  # after the library was loaded


class API(unittest.TestCase):
    def setUp(self):
        self.s = self.enterContext(drmaa.Session())

    def shell(self, script, **attributes):
        return self.enterContext(JobTemplate(remoteCommand="sh", args=["-c", script], **attributes))

    def until(self, job, state):
        deadline = time.monotonic() + 60
        while self.s.jobStatus(job) != state:
            self.assertLess(time.monotonic(), deadline, state)
            time.sleep(0.005)

    def test_session(self):
        self.assertEqual((self.s.drmsInfo, str(self.s.version)), ("Gridwright", "1.0"))
        self.assertIn("Gridwright", self.s.drmaaImplementation)
        self.assertIn(STATE, self.s.contact)
        self.assertRaises(drmaa.AlreadyActiveSessionException, self.s.initialize)
        job, contact = self.s.runJob(self.shell("exit 5")), self.s.contact
        self.s.exit()
        self.assertRaises(drmaa.NoActiveSessionException, self.s.jobStatus, job)
        self.s.initialize(contact)
        info = self.s.wait(self.s.JOB_IDS_SESSION_ANY)
        self.assertEqual((info.jobId, info.exitStatus), (job, 5))

    def test_attributes_read_back(self):
        jt = self.s.createJobTemplate()
        self.assertIn("drmaa_wct_hlimit", jt.attributeNames)
        self.assertIn("drmaa_v_argv", list(drmaa.helpers.vector_attribute_names_iterator()))
        self.assertEqual((jt.joinFiles, jt.blockEmail, jt.args, jt.hardRunDurationLimit), (False, False, [], 0))
        for name, value in dict(
            remoteCommand="é", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE, jobName="a b",
            workingDirectory=JobTemplate.HOME_DIRECTORY, jobCategory="big", nativeSpecification="--cores 2",
            blockEmail=True, joinFiles=True, transferFiles="io", startTime="23:59", deadlineTime="12/31 23:59:59 +01:00",
            inputPath=":in", outputPath=":out", errorPath=":err", email=["me@example.org"], args=["", "a b"],
            jobEnvironment={"A": "1=2", "B": ""},
        ).items():
            setattr(jt, name, value)
            self.assertEqual(getattr(jt, name), value, name)
        for name in "hardWallclockTimeLimit", "softWallclockTimeLimit", "hardRunDurationLimit", "softRunDurationLimit":
            setattr(jt, name, b"90")
            self.assertEqual(getattr(jt, name), 90)
        jt.args = ["€" * 1000]  # more than the module's buffer, which it decodes
        self.assertEqual(jt.args, ["€" * 341])
        self.s.deleteJobTemplate(jt)

    def test_mistakes(self):
        jt = self.shell("true")
        with self.assertRaisesRegex(drmaa.InvalidAttributeFormatException, 'b"90"'):
            jt.hardWallclockTimeLimit = 90  # the module sends ""
        with self.assertRaises(drmaa.InvalidAttributeValueException):
            jt.jobSubmissionState = "asleep"
        self.assertRaises(drmaa.InvalidArgumentException, self.s.runBulkJobs, jt, 3, 1, 1)
        self.assertRaises(drmaa.InvalidJobException, self.s.jobStatus, "12345")
        job = self.s.runJob(jt)
        self.s.wait(job)
        self.assertRaises(drmaa.InvalidJobException, self.s.wait, job)

    def test_bulk(self):
        Path("in").write_text("read\n")
        os.environ["LATE"] = "late"
        index = JobTemplate.PARAMETRIC_INDEX
        jobs = self.s.runBulkJobs(self.shell(
            f"cat; echo $OWN $LATE {index} >&2", jobEnvironment={"OWN": "own"}, joinFiles=True,
            inputPath=":" + JobTemplate.HOME_DIRECTORY + "/in", outputPath=f":{JobTemplate.WORKING_DIRECTORY}/out.{index}",
        ), 1, 5, 2)
        self.s.synchronize(jobs, self.s.TIMEOUT_WAIT_FOREVER, False)
        self.assertEqual([self.s.jobStatus(job) for job in jobs], [JobState.DONE] * 3)
        self.assertEqual(Path("out.5").read_text(), "read\nown late 5\n")
        self.s.synchronize([self.s.JOB_IDS_SESSION_ALL], dispose=True)
        self.assertRaises(drmaa.InvalidJobException, self.s.wait, jobs[0])

    def test_control(self):
        job = self.s.runJob(self.shell("exec sleep 600", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE))
        self.assertRaises(drmaa.ExitTimeoutException, self.s.wait, job, self.s.TIMEOUT_NO_WAIT)
        for action, state in (
            (Action.RELEASE, JobState.RUNNING), (Action.SUSPEND, JobState.USER_SUSPENDED),
            (Action.RESUME, JobState.RUNNING), (Action.TERMINATE, JobState.FAILED),
        ):
            self.s.control(job, action)
            self.until(job, state)
        info = self.s.wait(job)
        self.assertEqual(info[1:6], (False, True, "SIGTERM", False, False))
        self.assertGreater(float(info.resourceUsage["ru_wallclock"]), 0)

    def test_aborted(self):
        job = self.s.runJob(self.shell("true", nativeSpecification="--requirements 'HOSTNAME = \"nowhere\"'"))
        self.assertEqual(self.s.jobStatus(job), JobState.QUEUED_ACTIVE)
        self.s.control(job, Action.HOLD)
        self.assertEqual(self.s.jobStatus(job), JobState.USER_ON_HOLD)
        self.s.control(self.s.JOB_IDS_SESSION_ALL, Action.TERMINATE)
        info = self.s.wait(job)
        self.assertEqual(info[1:7], (False, False, "", False, True, 255))
        self.assertEqual(info.resourceUsage["start_time"], "0")


unittest.main()
