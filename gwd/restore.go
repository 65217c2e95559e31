package gwd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/gwd/internal/backup"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
)

// RestoreOptions say what to restore, and where.
type RestoreOptions struct {
	Home home.Dir
	File string
	// Force allows the backup to take the place of a store that has had jobs.
	Force bool
	// Release lets the unfinished jobs go on, although they may have run since.
	Release bool
}

// Restored says what a restore did.
type Restored struct {
	BackupAt time.Time `json:"backup_at"`
	// Unfinished counts the backup's jobs that have not ended.
	Unfinished int `json:"unfinished"`
	// Held names those that now wait for gw release.
	Held job.Selection `json:"held"`
	// Abandoned holds the attempts that were under way in the backup or in the store
	// that it replaced. They may still be running.
	Abandoned []Abandoned `json:"abandoned"`
	NextID    job.ID      `json:"next_id"`
	// Replaced is the directory that keeps the earlier state, if there was any.
	Replaced string `json:"replaced,omitempty"`
}

// Abandoned is an attempt that no daemon will ask about again.
type Abandoned struct {
	Job  job.ID `json:"job"`
	Host string `json:"host"`
	// Handle is the batch system's ID of the attempt.
	Handle string `json:"handle,omitempty"`
	// Agent is the directory of the agent that has it, and SSH where that is.
	Agent string `json:"agent"`
	SSH   string `json:"ssh,omitempty"`
}

// Restore makes a backup the state of a directory in which no daemon runs. It starts
// no job.
func Restore(ctx context.Context, o RestoreOptions) (Restored, error) {
	file, err := backup.Open(o.File)
	if err != nil {
		return Restored{}, err
	}
	defer file.Close()
	if err := o.Home.Create(); err != nil {
		return Restored{}, err
	}
	release, err := claim(ctx, o.Home)
	if errors.Is(err, home.ErrRunning) {
		err = fmt.Errorf("%w; stop it first with gw daemon stop", err)
	}
	if err != nil {
		return Restored{}, err
	}
	defer release()

	r := &restore{RestoreOptions: o, Restored: Restored{BackupAt: file.At.Local(), Abandoned: []Abandoned{}}}
	if err := r.survey(); err != nil {
		return Restored{}, err
	}
	err = r.build(ctx, file)
	if err == nil {
		err = r.decide()
	}
	if err := errors.Join(err, settleRestore(o.Home)); err != nil {
		return Restored{}, err
	}
	_ = o.Home.Leave(r.Unfinished) // a mere note must not fail a restore that is done
	if _, err := os.Stat(r.Replaced); err != nil {
		r.Replaced = ""
	}
	return r.Restored, nil
}

type restore struct {
	RestoreOptions
	Restored
	// used is above every ID that the home is known to have given out.
	used engine.Counters
	// blank is set if the home's store has never had a job.
	blank bool
}

func (r *restore) staging() home.Dir { return home.Dir(filepath.Join(string(r.Home), restoringName)) }

// survey learns what it can from the state that is to be replaced.
func (r *restore) survey() error {
	switch err := r.surveyStore(); {
	case err != nil && !store.Damaged(err):
		return err
	case r.blank, r.Force:
	case err != nil:
		return fmt.Errorf("%w; --force replaces it, and keeps it aside", err)
	default:
		return fmt.Errorf("%s has had jobs; --force replaces its store, and keeps that aside", r.Home)
	}
	// The logs tell of IDs even if the store is lost.
	for _, name := range stateNames(r.Home)[1:] {
		entries, _ := os.ReadDir(filepath.Join(string(r.Home), name)) // it may well be absent
		for _, e := range entries {
			number, _, _ := strings.Cut(e.Name(), ".")
			if id, err := strconv.ParseUint(number, 10, 48); err == nil {
				r.used.Job = max(r.used.Job, job.ID(id)+1)
			}
		}
	}
	return nil
}

func (r *restore) surveyStore() (err error) {
	if _, err := os.Stat(r.Home.Store()); errors.Is(err, fs.ErrNotExist) {
		r.blank = true
		return nil
	}
	s, err := store.OpenSuspect(r.Home.Store())
	if err != nil {
		return err
	}
	defer s.Close()
	if r.used, err = s.Counters(); err != nil {
		return err
	}
	r.blank = r.used.Job == 0
	_, err = r.revive(s)
	return err
}

// revive returns an engine, with no sites, that has a store's unfinished jobs, and
// notes their attempts.
func (r *restore) revive(s *store.Store) (*engine.Engine, error) {
	d := &daemon{store: s}
	tasks, err := d.resume()
	for _, t := range tasks {
		for _, a := range t.Attempts {
			if a.Phase != job.PhaseEnded {
				o := mad.Options{Dir: string(r.Home), Instance: a.Instance()}
				if owner, _ := d.engine.OwnerOf(t.ID); owner.Shared {
					o.Dir, o.User = "", owner.User() // how they reached the site is in their own files
				}
				ssh, agent := mad.Locate(o, a.Site)
				r.Abandoned = append(r.Abandoned, Abandoned{t.ID, a.Site, a.Handle, agent, ssh})
			}
		}
	}
	return d.engine, err
}

func (r *restore) build(ctx context.Context, file *backup.File) (err error) {
	dir := r.staging()
	for _, name := range stateNames(dir) {
		if err := os.MkdirAll(filepath.Join(string(dir), name), 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(string(dir), decidedName), nil, 0o600); err != nil {
		return err
	}
	s, err := store.Open(dir.Store())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := file.Unpack(ctx, s, string(dir)); err != nil {
		return fmt.Errorf("unpack %s: %w", r.File, err)
	}
	if err := s.Renew(file.Format, r.used); err != nil {
		return err
	}
	if r.Home.IsShared() {
		if err := s.Dedicate(true); err != nil {
			return fmt.Errorf("%s cannot be restored for a shared daemon: %w", r.File, err)
		}
	}
	e, err := r.revive(s)
	if err != nil {
		return fmt.Errorf("read %s: %w", r.File, err)
	}
	now := time.Now()
	r.Held = e.Restore(now, !r.Release)
	r.Unfinished, r.NextID = e.Unfinished(), e.Counters().Job
	slices.SortStableFunc(r.Abandoned, func(a, b Abandoned) int { return int(a.Job - b.Job) })
	r.Abandoned = slices.Compact(r.Abandoned)
	if err := s.Room(0); err != nil {
		return err
	}
	return s.Commit(e.Step(now).Records, nil) // its orders are for the old life's sites
}

func (r *restore) decide() error {
	here := string(r.Home)
	if r.blank {
		if err := os.RemoveAll(r.Home.Store()); err != nil {
			return err
		}
	}
	stamp := time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	r.Replaced = filepath.Join(here, replacedPrefix+stamp)
	if err := os.Rename(string(r.staging()), filepath.Join(here, restoredPrefix+stamp)); err != nil {
		return err
	}
	return store.SyncDir(here)
}
