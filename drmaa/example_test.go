package drmaa_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gridwright/gridwright/drmaa"
)

func Example() {
	ctx := context.Background()
	s, err := drmaa.Open(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	id, err := s.RunJob(ctx, drmaa.JobTemplate{
		RemoteCommand:          "sh",
		Args:                   []string{"-c", "exit 3"},
		HardWallclockTimeLimit: time.Minute,
		NativeSpecification:    "--memory 100M",
	})
	if err != nil {
		log.Fatal(err)
	}
	info, err := s.Wait(ctx, id)
	fmt.Println(info.Outcome, info.ExitStatus, errors.Join(err, s.Close()))
	// Output: exited 3 <nil>
}

// WaitAny gives results as they come, until none is left.
func ExampleSession_RunBulkJobs() {
	ctx := context.Background()
	s, err := drmaa.Open(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	template := drmaa.JobTemplate{RemoteCommand: "sh", Args: []string{"-c", "exit " + drmaa.Index}}
	if _, err := s.RunBulkJobs(ctx, template, 10, 30, 10); err != nil {
		log.Fatal(err)
	}
	for range s.Jobs() {
		info, err := s.WaitAny(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(info.ExitStatus)
	}
	if err := s.Close(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 10
	// 20
	// 30
}

// A later program finds the jobs that a session has not reaped.
func ExampleOpen() {
	ctx := context.Background()
	s, err := drmaa.Open(ctx, "session=nightly")
	if err != nil {
		log.Fatal(err)
	}
	_, err = s.RunJob(ctx, drmaa.JobTemplate{RemoteCommand: "true"})
	if err := errors.Join(err, s.Close()); err != nil {
		log.Fatal(err)
	}

	if s, err = drmaa.Open(ctx, s.Contact()); err != nil {
		log.Fatal(err)
	}
	info, err := s.WaitAny(ctx)
	fmt.Println(info.Succeeded(), errors.Join(err, s.Close()))
	// Output: true <nil>
}

// A context gives a wait its timeout.
func ExampleSession_Wait() {
	ctx := context.Background()
	s, err := drmaa.Open(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	id, err := s.RunJob(ctx, drmaa.JobTemplate{RemoteCommand: "true", Hold: true})
	if err != nil {
		log.Fatal(err)
	}
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	_, err = s.Wait(brief, id)
	cancel()
	if errors.Is(err, drmaa.ErrExitTimeout) {
		err = s.Control(ctx, id, drmaa.Terminate)
	}
	if err != nil {
		log.Fatal(err)
	}
	info, err := s.Wait(ctx, id)
	fmt.Println(info.Outcome, errors.Join(err, s.Close()))
	// Output: aborted <nil>
}
