package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gridwright/gridwright/client"
)

// This submits a hundred tasks, waits for them, and lists those that went wrong.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Options{Start: "gw"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Submit(ctx, client.Request{
		Template: client.Template{Command: []string{"./simulate", "--seed", "${TASK_ID}"}, Rank: "CPU_MHZ"},
		Home:     "/project/sweep",
		Array:    &client.Array{Count: 100, Step: 1},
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
			fmt.Println(j.ID, j.Reason)
		}
	}
}
