package gwd_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/testbed"
)

func (r *rig) backup() string {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "backup")
	_, err := gwd.SaveBackup(r.home, path, func(w io.Writer) error { return r.Backup(r.t.Context(), w) })
	r.check(err)
	return path
}

func (r *rig) restore(dir home.Dir, path string) gwd.Restored {
	r.t.Helper()
	restored, err := gwd.Restore(r.t.Context(), gwd.RestoreOptions{Home: dir, File: path, Force: true})
	r.check(err)
	return restored
}

func (r *rig) ids() []client.JobID {
	return collect(r, r.Jobs(r.t.Context(), client.Filter{}), func(j client.Job) client.JobID { return j.ID })
}

func firstID(s client.Submission) client.JobID { return s.FirstID }

func TestABadBackupTouchesNothing(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(r.script("echo hello")))
	good, err := os.ReadFile(r.backup())
	r.check(err)
	for _, tc := range []struct {
		data []byte
		want string
	}{
		{nil, "not a backup"},
		{bytes.Repeat([]byte("text\n"), 1000), "not a backup"},
		{good[:len(good)/2], "cut short or damaged"},
		{good[:len(good)-1], "cut short or damaged"},
		{bytes.ReplaceAll(good, []byte("hello"), []byte("jello")), "cut short or damaged"},
		{bytes.Replace(good, []byte(`"format":4`), []byte(`"format":9`), 1), "use the newer gw"},
	} {
		path, dir := filepath.Join(r.dir, "bad"), filepath.Join(r.dir, "home")
		r.check(os.WriteFile(path, tc.data, 0o600))
		_, err := gwd.Restore(t.Context(), gwd.RestoreOptions{Home: home.Dir(dir), File: path})
		if _, absent := os.Stat(dir); err == nil || !strings.Contains(err.Error(), tc.want) || absent == nil {
			t.Errorf("got %v, want %q; the home: %v", err, tc.want, absent)
		}
	}
}

func TestBackupsOfABusyDaemonAreSoundAndBeginNewLives(t *testing.T) {
	r := newRig(t, fourSlots)
	receipt := r.submit(r.array(300, "echo $GW_JOB_ID"))
	paths := []string{r.backup(), r.backup(), r.backup()}
	r.wait(receipt)
	instances := map[string]bool{}
	for _, path := range append(paths, paths[0]) {
		dir := home.Dir(t.TempDir())
		r.restore(dir, path)
		if checkup, err := gwd.Check(t.Context(), dir); err != nil || len(checkup.Problems) > 0 || checkup.Jobs != 300 {
			t.Errorf("the check gave %+v, %v", checkup, err)
		}
		s, err := store.Open(dir.Store())
		r.check(err)
		instances[s.Instance()] = true
		r.check(s.Close())
	}
	if len(instances) != 4 {
		t.Errorf("four restores gave the instances %v", instances)
	}
}

func TestARestoreThatWasCutShortIsFinished(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(r.script("echo old")))
	path := r.backup()
	r.wait(r.submit(r.script("echo new")))
	r.stop()

	// The restore was decided, and had moved the old store aside, but no more.
	decided, aside := filepath.Join(string(r.home), "restored-x"), filepath.Join(string(r.home), "replaced-x")
	r.restore(home.Dir(decided), path)
	r.check(os.WriteFile(filepath.Join(decided, "DECIDED"), nil, 0o600))
	r.check(os.Mkdir(aside, 0o700))
	r.check(os.Rename(r.home.Store(), filepath.Join(aside, "store")))
	r.start()

	if ids, out := r.ids(), r.stdout(0); !slices.Equal(ids, []client.JobID{0}) || out != "old\n" {
		t.Errorf("the jobs are %v, and the first printed %q", ids, out)
	}
	if _, err := os.Stat(filepath.Join(aside, "logs/1.log")); err != nil {
		t.Error(err)
	}
}

func TestARestoreOverADamagedStoreAvoidsItsIDs(t *testing.T) {
	r := newRig(t, fourSlots)
	path := r.backup()
	r.submit(held(r.array(5, "true")))
	r.wait(r.submit(r.script("echo five")))
	r.stop()
	tables, _ := filepath.Glob(filepath.Join(r.home.Store(), "*.sst"))
	r.check(os.Truncate(tables[0], 100))

	if checkup, err := gwd.Check(t.Context(), r.home); err != nil || len(checkup.Problems) != 1 {
		t.Errorf("the check gave %+v, %v", checkup, err)
	}
	if err := gwd.Run(t.Context(), gwd.Options{Home: r.home}); !strings.Contains(fmt.Sprint(err), "gw admin check") {
		t.Errorf("a daemon gave %v", err)
	}
	if err := gwd.Backup(t.Context(), r.home, io.Discard); err == nil {
		t.Error("a damaged store was backed up")
	}
	if restored := r.restore(r.home, path); restored.NextID != 6 || restored.Replaced == "" {
		t.Errorf("the restore gave %+v", restored)
	}
}

func TestListsSkipWhatWasPurged(t *testing.T) {
	r := newRig(t, fourSlots)
	const singles = 2*store.PurgePage + 10
	r.submit(held(r.array(100_000, "true")))
	var doomed client.Selection
	for range singles {
		doomed.Jobs = append(doomed.Jobs, r.submit(held(r.script("true"))).FirstID)
	}
	kept := []client.JobID{doomed.Jobs[5], doomed.Jobs[singles-2]}
	doomed.Arrays = []client.ArrayID{0}
	r.control(client.Kill, doomed)
	r.control(client.Retry, jobs(kept[0]))
	r.awaitState(kept[0], client.Done)
	doomed.Jobs = slices.DeleteFunc(doomed.Jobs, func(id client.JobID) bool { return slices.Contains(kept, id) })

	purged, err := r.Purge(t.Context(), client.Purge{Selection: doomed})
	if diff := cmp.Diff(client.Purged{Changed: 100_000 + singles - 2, Selection: doomed}, purged); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if diff := cmp.Diff(kept, r.ids()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]client.JobID{kept[1], kept[0]}, collect(r, r.Overview(t.Context(), 5, 5), firstID)); diff != "" {
		t.Error(diff)
	}
	if checkup, err := r.Check(t.Context()); err != nil || len(checkup.Problems) > 0 || checkup.Records > 15 {
		t.Errorf("the check gave %+v, %v", checkup, err)
	}
}

func TestAnOverviewPrefersWhatRunsThenArraysThenTheNewest(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(r.script("true")))
	r.wait(r.submit(r.script("true")))
	running := r.submit(r.script(untilOpen))
	r.submit(held(r.array(2, "true")))
	for range 3 {
		r.submit(held(r.script("true")))
	}
	r.awaitState(2, client.Running)
	for unfinished, want := range [][]client.JobID{{1}, {2, 1}, {3, 2, 1}, {7, 3, 2, 1}} {
		if diff := cmp.Diff(want, collect(r, r.Overview(t.Context(), unfinished, 1), firstID)); diff != "" {
			t.Errorf("with %d unfinished: %s", unfinished, diff)
		}
	}
	r.open()
	r.wait(running)
}

// The fixture's jobs ended long ago, or will have.
func TestRetentionAppliesAtTheStart(t *testing.T) {
	r := newRig(t, "{sites: [{name: here}], retention: 1s}")
	r.stop()
	r.check(os.RemoveAll(r.home.Store()))
	r.check(os.CopyFS(string(r.home), os.DirFS("testdata/format1")))
	r.start()
	testbed.Eventually(t, "only the unfinished submissions are left", func() bool {
		return slices.Equal(r.ids(), []client.JobID{3, 4, 5, 6, 7, 8, 9})
	})
}

func TestATooLargeRequestIsRefusedUnread(t *testing.T) {
	r := newRig(t, fourSlots)
	conn, err := home.Dial(t.Context(), r.home.Socket())
	r.check(err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/jobs HTTP/1.1\r\nHost: gwd\r\nContent-Length: %d\r\n\r\n{", home.MaxBody+1)
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	r.check(err)
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode != http.StatusBadRequest || !bytes.Contains(text, []byte("limit of 512 MiB")) {
		t.Errorf("the answer is %s: %s", answer.Status, text)
	}
}

func TestPurgesBackupsAndJobsGoOnSideBySide(t *testing.T) {
	r := newRig(t, fourSlots)
	gated := r.submit(r.script(untilOpen))
	var group errgroup.Group
	for range 5 {
		receipt := r.submit(r.array(40, "echo hello"))
		group.Go(func() error { return r.Backup(t.Context(), io.Discard) }) // which checks the store
		if tally := r.wait(receipt); tally.Succeeded != 40 {
			t.Errorf("an array ended with %+v", tally)
		}
		group.Go(func() error { return r.Backup(t.Context(), io.Discard) })
		group.Go(func() error {
			_, err := r.Purge(t.Context(), client.Purge{Selection: receipt.Selection()})
			return err
		})
	}
	r.check(group.Wait())
	logs, _ := filepath.Glob(filepath.Join(string(r.home), "logs/*"))
	if ids := r.ids(); len(logs) > 0 || len(ids) != 1 {
		t.Errorf("the jobs %v and the logs %v are left", ids, logs)
	}
	r.open()
	r.wait(gated)
}

// A stalled writer says when its first write has begun, and waits in it.
type stalled struct {
	io.Writer
	begin func()
	goOn  chan struct{}
}

func (s stalled) Write(p []byte) (int, error) {
	s.begin()
	<-s.goOn
	return s.Writer.Write(p)
}

func TestAPurgeLeavesABackupItsLogs(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(r.script("head -c 8000000 /dev/zero"))) // more than all buffers hold
	r.wait(r.submit(r.script("echo kept")))
	path, begun, goOn := filepath.Join(r.dir, "backup"), make(chan struct{}), make(chan struct{})
	var group errgroup.Group
	group.Go(func() error {
		_, err := gwd.SaveBackup(r.home, path, func(w io.Writer) error {
			return r.Backup(t.Context(), stalled{w, sync.OnceFunc(func() { close(begun) }), goOn})
		})
		return err
	})
	<-begun
	group.Go(func() error {
		_, err := r.Purge(t.Context(), client.Purge{Selection: jobs(1)})
		return err
	})
	testbed.Eventually(t, "the job is purged", func() bool { return len(r.ids()) == 1 })
	// Nor is the first backup's file taken for a leftover.
	_, err := gwd.SaveBackup(r.home, path, func(io.Writer) error { return nil })
	close(goOn)
	r.check(errors.Join(err, group.Wait()))

	dir := t.TempDir()
	r.restore(home.Dir(dir), path)
	if log, err := os.ReadFile(filepath.Join(dir, "logs/1.log")); string(log) != "kept\n" {
		t.Errorf("the restored log holds %q, %v", log, err)
	}
}

// Backups and the drivers each remove the checkpoints that they take for unused, so all
// must count the same users.
func TestACheckpointStaysWhileItIsInUse(t *testing.T) {
	r := newRig(t, fourSlots)
	// The first file is more than all buffers hold. Jobs that save run in a directory of their own.
	request := r.script(`head -c 8000000 /dev/zero >bulk; echo first >step
		until [ -e "$0/gate" ]; do sleep 0.02; done; echo second >step; sleep 600`)
	request.Template.Command, request.Template.Workdir = append(request.Template.Command, r.dir), ""
	request.Template.RestartFiles, request.Template.CheckpointInterval = []string{"bulk", "step"}, new(client.Seconds(1))
	receipt := r.submit(request)
	defer func() {
		r.control(client.Kill, jobs(0))
		r.wait(receipt)
	}()
	step := func(dir home.Dir) string {
		text, _ := os.ReadFile(filepath.Join(string(dir), "checkpoints/0/latest/step"))
		return string(text)
	}
	testbed.Eventually(t, "the first checkpoint has come", func() bool { return step(r.home) == "first\n" })

	stream, w := io.Pipe()
	defer stream.Close()
	go func() { w.CloseWithError(r.Backup(t.Context(), w)) }()
	var slow bytes.Buffer
	_, err := io.CopyN(&slow, stream, 1<<20) // which is far past the store
	r.check(err)
	r.open()
	testbed.Eventually(t, "the second checkpoint has come", func() bool { return step(r.home) == "second\n" })
	quick := r.backup()
	_, err = io.Copy(&slow, stream)
	r.check(errors.Join(err, os.WriteFile(quick+".slow", slow.Bytes(), 0o600)))

	for path, want := range map[string]string{quick + ".slow": "first\n", quick: "second\n"} {
		dir := home.Dir(t.TempDir())
		if r.restore(dir, path); step(dir) != want {
			t.Errorf("the checkpoint in %s holds %q, want %q", filepath.Base(path), step(dir), want)
		}
	}
}

// testdata/format2.backup holds a store with gaps. Every later version must restore it
// whole, so it is never made again.
func TestFormat2IsRestoredAndGoesOn(t *testing.T) {
	r := newRig(t, fourSlots)
	r.stop()
	r.restore(r.home, "testdata/format2.backup")
	r.start()
	if ids, out := r.ids(), r.stdout(3); !slices.Equal(ids, []client.JobID{3, 5}) || out != "kept\n" {
		t.Errorf("the jobs are %v, and the first printed %q", ids, out)
	}
	r.control(client.Release, jobs(5))
	if tally := r.wait(client.Receipt{FirstID: 5}); tally.Succeeded != 1 {
		t.Errorf("job 5 ended with %+v", tally)
	}
}

func TestAPersonalBackupDoesNotReplaceASharedStore(t *testing.T) {
	r := newRig(t, fourSlots)
	r.submit(held(r.script("true")))
	shared := home.Dir(t.TempDir())
	r.check(os.WriteFile(shared.SharedMark(), nil, 0o600))
	_, err := gwd.Restore(t.Context(), gwd.RestoreOptions{Home: shared, File: r.backup(), Force: true})
	if _, made := os.Stat(shared.Store()); err == nil || made == nil {
		t.Errorf("the restore gave %v, and its store %v", err, made)
	}
}
