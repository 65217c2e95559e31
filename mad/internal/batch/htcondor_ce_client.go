package batch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// A condorClient points HTCondor's commands at a CE. They read no configuration but its own,
// so none of the machine's or the user's can have them trust another server.
type condorClient struct {
	env []string
	// collector is the CE's host and port.
	collector string
	wallet    *credential.Wallet
	// scheduler is the name that the collector last gave.
	scheduler atomic.Pointer[string]
}

// condorCaution has the commands check the server's certificate, and the name in it, or fail.
// By default they would go on with no check if the server asked for none, and keep a list of
// servers that are excused.
var condorCaution = []string{
	"USER_CONFIG_FILE=",
	"SEC_CLIENT_AUTHENTICATION=REQUIRED", "SEC_CLIENT_ENCRYPTION=REQUIRED", "SEC_CLIENT_INTEGRITY=REQUIRED", "SEC_CLIENT_NEGOTIATION=REQUIRED",
	"SSL_SKIP_HOST_CHECK=false", "BOOTSTRAP_SSL_SERVER_TRUST=false", "BOOTSTRAP_SSL_SERVER_TRUST_PROMPT_USER=false",
	"SEC_KNOWN_HOSTS=" + os.DevNull, "SEC_SYSTEM_KNOWN_HOSTS=" + os.DevNull,
	"AUTH_SSL_CLIENT_CAFILE=", "AUTH_SSL_CLIENT_CERTFILE=", "AUTH_SSL_CLIENT_KEYFILE=", "AUTH_SSL_USE_CLIENT_PROXY_ENV_VAR=true",
	"ENABLE_URL_TRANSFERS=false",              // or a CE could answer with a URL, and have a plug-in run here
	"DELEGATE_JOB_GSI_CREDENTIALS_LIFETIME=0", // a proxy that a site has its jobs take along is not cut to a day
}

// condorMethods are both TLS. A token goes only to a server that has passed the check.
var condorMethods = map[credential.Kind]string{credential.Proxy: "SSL", credential.Token: "SCITOKENS"}

// environ returns the commands' environment, with the credential as it is now.
func (c *condorClient) environ() ([]string, error) {
	held, err := c.wallet.Current()
	if err != nil {
		return nil, err
	}
	env, err := c.wallet.Environ(shell.WithoutFunc(c.env, func(name string) bool {
		return name == "CONDOR_CONFIG" || strings.HasPrefix(strings.ToUpper(name), "_CONDOR_")
	}))
	if err != nil {
		return nil, err
	}
	user := c.wallet.User()
	// HTCondor would read either as something else, and go on without it.
	if held.Kind == credential.Proxy && strings.Contains(held.Path, ",") {
		return nil, &credential.Error{Problem: credential.Unusable, Cause: "HTCondor takes no comma in the path of " + held.String(), Fix: "move it"}
	}
	if condorMacro.MatchString(user.CertDir()) {
		return nil, &credential.Error{Problem: credential.Unusable, Cause: "HTCondor would expand a macro in " + user.CertDir(), Fix: "move it"}
	}
	for _, setting := range append(slices.Clip(condorCaution),
		"COLLECTOR_HOST="+c.collector, "SEC_CLIENT_AUTHENTICATION_METHODS="+condorMethods[held.Kind], "AUTH_SSL_CLIENT_CADIR="+user.CertDir()) {
		env = append(env, "_CONDOR_"+setting)
	}
	return append(env, "CONDOR_CONFIG=ONLY_ENV"), nil
}

// locate asks the collector for the scheduler's name. That is mostly the host's, but the
// endpoint may be an alias.
func (c *condorClient) locate(ctx context.Context) error {
	env, err := c.environ()
	if err != nil {
		return err
	}
	attributes := []string{"Name", "Machine"}
	out, err := c.explained(ctx, command{program: "condor_status", args: append([]string{"-schedd"}, condorQuery("true", attributes)...), env: env})
	if err != nil && condorAbsent.MatchString(err.Error()) && !condorDistrust.MatchString(err.Error()) {
		return fmt.Errorf("%w; no CE answers at %s, so check the site's endpoint", err, c.collector)
	} else if err != nil {
		return err
	}
	ads, _ := parseAds("condor_status", out, attributes) // it prints no headings for none
	name, err := chooseScheduler(ads, c.collector)
	if err == nil {
		c.scheduler.Store(&name)
	}
	return err
}

var condorDaemon = lazily(`^\w[\w.@-]*$`)

func chooseScheduler(ads []ad, collector string) (string, error) {
	host, _, _ := net.SplitHostPort(collector)
	if i := slices.IndexFunc(ads, func(a ad) bool { return strings.EqualFold(a["Name"], host) }); i >= 0 {
		ads = ads[i : i+1]
	}
	switch {
	case len(ads) > 1:
		return "", fmt.Errorf("%s lists %d schedulers, and none has its name; give the address of one CE as the endpoint", collector, len(ads))
	case len(ads) == 0 || !condorDaemon.MatchString(ads[0]["Name"]):
		return "", fmt.Errorf("%s lists no scheduler", collector)
	}
	return ads[0]["Name"], nil
}

// command returns one for the CE's scheduler.
func (c *condorClient) command(ctx context.Context, program string, args ...string) (command, error) {
	if c.scheduler.Load() == nil { // after that, each description of the site keeps it fresh
		if err := c.locate(ctx); err != nil {
			return command{}, err
		}
	}
	env, err := c.environ()
	return command{program: program, args: append([]string{"-name", *c.scheduler.Load()}, args...), env: env}, err
}

func (c *condorClient) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd, err := c.command(ctx, program, args...)
	if err != nil {
		return "", err
	}
	return c.explained(ctx, cmd)
}

// explained runs a command. Its error has a hint in place of the pages of advice for administrators.
func (c *condorClient) explained(ctx context.Context, cmd command) (string, error) {
	out, err := cmd.run(ctx)
	if failed, ok := errors.AsType[*commandError](err); ok {
		failed.message, _, _ = strings.Cut(failed.message, "; Extra Info:")
		failed.message += c.hint(failed.message)
	}
	return out, err
}

var (
	condorDistrust = anyOf(`Failed to authenticate`)
	condorAbsent   = anyOf(`Failed to connect to`, `unknown host`)
	// A scheduler hangs up on a user whom it knows by no account.
	condorDenied = anyOf(`Received "?DENIED`, `post-auth ClassAd`)
)

// hint returns what to add to a command's words, which do not say who has refused whom.
func (c *condorClient) hint(said string) string {
	held, err := c.wallet.Current()
	switch {
	case err != nil:
	case condorDenied.MatchString(said):
		return fmt.Sprintf("; the CE may have no account for %s, of %s", held, held.Subject)
	case condorDistrust.MatchString(said):
		return fmt.Sprintf("; either the CE does not take %s, or its own certificate is not for that name or not from an authority in X509_CERT_DIR", held)
	}
	return ""
}
