package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/gridwright/gridwright/client"
)

// This runs one command, and prints what it wrote.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Submit(ctx, client.Request{
		Template: client.Template{Command: []string{"echo", "hello"}},
		Home:     os.TempDir(),
	})
	if err != nil {
		log.Fatal(err)
	}
	progress, err := c.Wait(ctx, client.Wait{Selection: receipt.Selection()}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(progress.Tally.Succeeded, "succeeded")
	if err := c.Log(ctx, receipt.FirstID, client.Stdout, false, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 succeeded
	// hello
}

// This submits ten tasks, waits for them, and lists those that went wrong.
func ExampleClient_Submit_array() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Submit(ctx, client.Request{
		Template: client.Template{Command: []string{"test", "${PARAM}", "-le", "80"}},
		Home:     os.TempDir(),
		Array:    &client.Array{Count: 10, Start: 10, Step: 10},
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Wait(ctx, client.Wait{Selection: receipt.Selection()}, nil); err != nil {
		log.Fatal(err)
	}
	for j, err := range c.Jobs(ctx, client.Filter{Selection: receipt.Selection()}) {
		if err != nil {
			log.Fatal(err)
		}
		if !j.Succeeded() {
			fmt.Println("task", *j.TaskID, "is", j.State, "with exit code", *j.ExitCode)
		}
	}
	// Output:
	// task 8 is done with exit code 1
	// task 9 is done with exit code 1
}

// This takes each task of a session as soon as it has ended.
func ExampleClient_Watch() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Submit(ctx, client.Request{
		Template: client.Template{Command: []string{"true"}},
		Home:     os.TempDir(),
		Array:    &client.Array{Count: 3},
		Session:  "sweep",
	})
	if err != nil {
		log.Fatal(err)
	}
	ended := client.Filter{Session: "sweep", States: []client.State{client.Done, client.Failed, client.Killed}}
	seen := map[client.JobID]bool{} // a job may come twice
	for j, err := range c.Watch(ctx, ended) {
		if err != nil {
			log.Fatal(err)
		}
		if !seen[j.ID] {
			fmt.Println("task", *j.TaskID, "is", j.State)
		}
		if seen[j.ID] = true; len(seen) == receipt.Count {
			break
		}
	}
	// Unordered output:
	// task 0 is done
	// task 1 is done
	// task 2 is done
}

// A job whose state does not allow an action is a refusal in the effect, and no error.
func ExampleClient_Control() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Submit(ctx, client.Request{
		Template: client.Template{Command: []string{"sleep", "60"}},
		Home:     os.TempDir(),
		Hold:     true,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, action := range []client.Action{client.Kill, client.Release} {
		effect, err := c.Control(ctx, client.Control{Action: action, Selection: receipt.Selection()})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d changed, %d refused\n", action, effect.Changed, len(effect.Refusals))
	}
	// Output:
	// kill: 1 changed, 0 refused
	// release: 0 changed, 1 refused
}

func ExampleError() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Job(ctx, 1_000_000); errors.Is(err, client.UnknownJob) {
		fmt.Println("no such job")
	}
	_, err = c.Submit(ctx, client.Request{Home: os.TempDir()})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Printf("%s: %s\n", refusal.Code, refusal.Message)
	}
	// Output:
	// no such job
	// invalid: EXECUTABLE: the job names no program to run
}
