package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// sample is a module of this one's shape.
var sample = map[string]string{
	"go.mod":     "module example.org/sample\ngo 1.26\n",
	releasedFile: "",
	"internal/job/job.go": `package job
type ID int64
type Limits struct{ Memory int }
type Request struct {
	Name   string ` + "`json:\"name\"`" + `
	Limits *Limits
}
func (r Request) Check() error { return nil }
func Unexposed() {}
`,
	"client/client.go": `package client
import "example.org/sample/internal/job"
type Request = job.Request
type JobID = job.ID
const Done = "done"
type times struct{ Ended int }
type Job struct{ times }
type Page[T any] struct{ Items []T }
type Watcher interface{ Changed(Job) }
type Client struct{ socket string }
func New(socket string, more ...int) *Client { return nil }
func (c *Client) Submit(r Request) (id JobID, err error) { return }
`,
	"drmaa/drmaa.go": "package drmaa\nvar ErrNoSession error\n",
	headerFile: `#define DRMAA_PS_DONE 0x30 /* ended well */
#define DRMAA_OWN_ 1
int drmaa_init(const char *contact);
const char *drmaa_strerror(int code);
`,
}

func TestCheck(t *testing.T) {
	if runtime.GOOS != "linux" {
		return // the gcc of macOS is another compiler
	}
	testbed.Need(t, "gcc")
	root := t.TempDir()
	write := func(t *testing.T, edit *strings.Replacer, released string) {
		t.Helper()
		for name, text := range sample {
			if text = edit.Replace(text); name == releasedFile {
				text = released
			}
			path := filepath.Join(root, name)
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	write(t, strings.NewReplacer(), "")
	if check(root) == nil {
		t.Error("an empty list of promises passed")
	}
	must(t, record(root))
	released, err := os.ReadFile(filepath.Join(root, releasedFile))
	must(t, err)

	for _, c := range []struct {
		name   string
		edits  []string // old, new, ...
		broken string
	}{
		{name: "no change"},
		{name: "additions", edits: []string{
			"const Done", "func More() {}\nconst Done", "Memory int", "Memory, Disk int",
			"int drmaa_init", "#define DRMAA_MORE 1\nvoid drmaa_more(void);\nint drmaa_init",
		}},
		{name: "changes that no caller sees", edits: []string{
			"socket", "address", "type ID", "type Number", "job.ID", "job.Number", "times", "moments", "Unexposed", "other",
			"contact", "name", "ended well", "done", "DRMAA_OWN_", "DRMAA_INNER_",
		}},
		{"a removed function", []string{"func New", "func open"}, "client.New func(string, ...int) *client.Client"},
		{"a changed method", []string{"(r Request) (id", "(r *Request) (id"}, "client.Client.Submit pointer method func(client.Request) (client.JobID, error)"},
		{"a removed variable", []string{"ErrNoSession", "ErrSession"}, "drmaa.ErrNoSession var error"},
		{"a changed constant", []string{`"done"`, `"ended"`}, `client.Done const untyped string = "done"`},
		{"a field behind an alias", []string{"Name   string", "Name []byte"}, `client.Request.Name field string json:"name"`},
		{"a changed JSON tag", []string{`json:"name"`, `json:"title"`}, `client.Request.Name field string json:"name"`},
		{"a method behind an alias", []string{"(r Request) Check", "(r *Request) Check"}, "client.Request.Check value method func() error"},
		{"a type with no alias", []string{"Memory int", "Memory uint"}, "job.Limits.Memory field int"},
		{"an underlying type", []string{"ID int64", "ID string"}, "client.JobID type int64"},
		{"a promoted field", []string{"Ended", "Finished"}, "client.Job.Ended field int"},
		{"a constraint", []string{"T any", "T comparable"}, "client.Page type[T interface{}] struct"},
		{"a method more to implement", []string{"Changed(Job)", "Changed(Job); Close()"}, "client.Watcher type interface{Changed func(client.Job)}"},
		{"no longer comparable", []string{"struct{ socket", "struct{ waits []int; socket"}, "client.Client is comparable"},
		{"a removed C function", []string{"const char *drmaa_strerror(int code);", ""}, "drmaa.h: const char *drmaa_strerror (int)"},
		{"a changed C function", []string{"contact)", "contact, int flags)"}, "drmaa.h: int drmaa_init (const char *)"},
		{"a changed C constant", []string{"0x30", "0x31"}, "drmaa.h: #define DRMAA_PS_DONE 0x30"},
	} {
		t.Run(c.name, func(t *testing.T) {
			write(t, strings.NewReplacer(c.edits...), string(released))
			switch err := check(root); {
			case c.broken == "":
				must(t, err)
			case err == nil || !strings.Contains(err.Error(), "\t"+c.broken+"\n"):
				t.Errorf("the check gave %v, and should name\n\t%s", err, c.broken)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
