package gwd_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/gwd/internal/audit"
	"github.com/gridwright/gridwright/internal/testbed"
)

func (r *rig) audited() []audit.Entry { return decodeLines[audit.Entry](r, "audit.log") }

func TestTheAuditLogHasEachChangeAndNoSecret(t *testing.T) {
	const secret = "hunter2"
	r, ctx := newRig(t, fourSlots), t.Context()
	request := held(r.array(3, "echo "+secret))
	request.Template.Name, request.Template.Environment = "sweep", []client.Variable{{Name: "KEY", Value: secret}}
	array := r.submit(request).Selection()
	// The log has the results of these.
	_, _ = r.Control(ctx, client.Control{Action: client.Alter, Selection: array, Priority: new(5), Rank: new("CPU_MHZ")})
	_, _ = r.Control(ctx, client.Control{Action: client.Kill, Selection: jobs(99)})
	r.control(client.Kill, array)
	_, _ = r.Purge(ctx, client.Purge{All: true, DryRun: true})
	_, _ = r.Purge(ctx, client.Purge{All: true})
	_, _ = r.CancelFlow(ctx, r.runFlow(r.pipeline()).ID)
	_, _ = r.Drain(ctx, "here")
	_, _ = r.StopPilots(ctx, client.StopPilots{All: true, Finish: true})
	_, _ = r.StopPilots(ctx, client.StopPilots{Site: "here", IDs: []client.PilotID{"1", "ha"}})
	_ = r.Backup(ctx, io.Discard)
	r.configure(secret + ": 1")
	_ = r.Reload(ctx)
	r.check(r.Stop(ctx))

	type values = map[string]string
	run := new(client.FlowID(0))
	if diff := cmp.Diff([]audit.Entry{
		{Action: "submit", Result: "ok", Details: audit.Details{Selection: client.Selection{Jobs: []client.JobID{0}, Arrays: array.Arrays}, Name: "sweep", Changed: new(3)}},
		{Action: "alter", Result: "ok", Details: audit.Details{Selection: array, Values: values{"priority": "5", "rank": "CPU_MHZ"}, Changed: new(3)}},
		{Action: "kill", Result: "unknown_job", Details: audit.Details{Selection: jobs(99)}},
		{Action: "kill", Result: "ok", Details: audit.Details{Selection: array, Changed: new(3)}},
		{Action: "purge", Result: "ok", Details: audit.Details{Selection: array, Values: values{"all": "true"}, Changed: new(3)}},
		{Action: "run_flow", Result: "ok", Details: audit.Details{Flow: run, Name: "pipeline"}},
		{Action: "cancel_flow", Result: "ok", Details: audit.Details{Flow: run, Name: "pipeline", Changed: new(0)}},
		{Action: "drain", Result: "ok", Details: audit.Details{Site: "here"}},
		{Action: "stop_pilots", Result: "ok", Details: audit.Details{Values: values{"all": "true", "finish": "true"}, Changed: new(0)}},
		{Action: "stop_pilots", Result: "unknown_pilot", Details: audit.Details{Site: "here", Values: values{"ids": `["1","ha"]`}}},
		{Action: "backup", Result: "ok"},
		{Action: "reload", Result: "invalid"},
		{Action: "stop_daemon", Result: "ok"},
	}, r.audited(), cmpopts.IgnoreFields(audit.Entry{}, "Time", "User", "UID", "Via", "Route")); diff != "" {
		t.Error(diff)
	}
	if e := r.audited()[0]; e.User == "" || *e.UID != os.Getuid() || e.Via != audit.Socket || e.Route != "POST /v1/jobs" || time.Since(e.Time) > time.Hour {
		t.Errorf("the first line is %+v", e)
	}
	if info, err := os.Stat(filepath.Join(string(r.home), "audit.log")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestTheAuditLogTellsOfTokensAndStrangers(t *testing.T) {
	r := newRemoteRig(t)
	token := r.token(client.TokenRequest{Name: "laptop"})
	_, err := r.remote(token).RevokeToken(t.Context(), token.Secret)
	r.wantCode(err, client.UnknownToken)
	_, err = r.RevokeToken(t.Context(), token.ID)
	r.check(err)
	for range 25 {
		r.wantCode(r.try(token), client.Unauthorized)
	}
	r.stop()

	var got []string
	for _, e := range r.audited() {
		got = append(got, fmt.Sprint(e.Action, " ", e.Result, " ", e.Via, " ", e.Token, "/", e.Values["id"], " ", e.Address != "", e.UID != nil, e.Count))
	}
	want := []string{
		"create_token ok socket /" + token.ID + " false true 0",
		"revoke_token unknown_token tls " + token.ID + "/ true true 0",
		"revoke_token ok socket /" + token.ID + " false true 0",
	}
	for range 10 {
		want = append(want, " unauthorized tls / true false 0")
	}
	if diff := cmp.Diff(append(want, " unauthorized tls / true false 15"), got); diff != "" {
		t.Error(diff)
	}
	if text := strings.Join(r.lines("audit.log"), "\n"); strings.Contains(text, token.Secret) {
		t.Errorf("the token is in:\n%s", text)
	}
}

func TestTheAuditLogTellsOfASignal(t *testing.T) {
	r := newRig(t, fourSlots)
	r.stop()
	ctx, cancel := context.WithCancel(t.Context())
	signals, ended := make(chan os.Signal), make(chan error)
	go func() { ended <- gwd.Run(ctx, gwd.Options{Home: r.home, Reload: signals}) }()
	signals <- syscall.SIGHUP
	testbed.Eventually(t, "the log has a line", func() bool { return len(r.lines("audit.log")) > 0 })
	cancel()
	r.check(<-ended)
	if e := r.audited()[0]; e.Via != audit.Signal || e.Action != "reload" || e.Result != audit.OK {
		t.Errorf("got %+v", e)
	}
}
