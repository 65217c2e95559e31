package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

func newToken(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:     "token",
		Short:   "Create, list and revoke the tokens of clients on other machines",
		Example: "  gw token create --name laptop",
	}, newTokenCreate(a), newTokenList(a), newTokenRevoke(a))
}

func newTokenList(a *app) *cobra.Command {
	var l layout
	cmd := &cobra.Command{
		Use:     "list [flags]",
		Short:   "List your tokens, or as an admin everybody's",
		Example: "  gw token list",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listTokens(cmd.Context(), l) },
	}
	l.registerTable(cmd)
	return cmd
}

func newTokenRevoke(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke [flags] TOKEN",
		Short:   "End a token, and the calls that are being made with it",
		Example: "  gw token revoke k3vq7m2xna",
		Args:    exactlyOne("token's ID"),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.revokeToken(cmd.Context(), args[0]) },
	}
}

func newTokenCreate(a *app) *cobra.Command {
	var r client.TokenRequest
	cmd := &cobra.Command{
		Use:   "create [flags]",
		Short: "Make a token, and print it this once",
		Long: `Make a token, and print it this once. Whoever has it can run any command as you,
so keep it like a private key. A client gives it in GW_TOKEN or GW_TOKEN_FILE.`,
		Example: "  (umask 077; gw token create --name laptop --expires 90d > gw.token)",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.createToken(cmd.Context(), r) },
	}
	f := cmd.Flags()
	f.StringVar(&r.Name, "name", "", "say in this `TEXT` what it is for")
	f.Var(submit.Parsed(&r.Lifetime, parseLifetime), "expires", "end it after this `TIME`, at most 366d (default 30d)")
	f.VarP(submit.Parsed(&r.User, submit.NonEmpty), "user", "u", "make it for this `USER` (admins only)")
	return cmd
}

// parseLifetime refuses 0, which a request would take for the default.
func parseLifetime(text string) (client.Seconds, error) {
	lifetime, err := job.ParseDuration(text)
	if err != nil || lifetime == 0 {
		return 0, errors.New("every token expires; give a span such as 12h or 90d")
	}
	return lifetime, nil
}

func (a *app) createToken(ctx context.Context, r client.TokenRequest) error {
	t, err := a.daemon.CreateToken(ctx, r)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a, t)
	}
	a.printf("%s\n", t.Secret)
	a.notef("This is token %s of %s, good until %s. It is not shown again.", t.ID, t.User, tell.Moment(t.ExpiresAt))
	return nil
}

func (a *app) listTokens(ctx context.Context, l layout) error {
	tokens, err := a.daemon.Tokens(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return printJSONList(a, each(tokens))
	}
	const minute = "2006-01-02T15:04"
	rows := a.table(l, "ID", "USER", "CREATED", "EXPIRES", "NAME")
	for _, t := range tokens {
		rows.row(t.ID, t.User, t.CreatedAt.Local().Format(minute), t.ExpiresAt.Local().Format(minute), t.Name)
	}
	rows.flush()
	return nil
}

func (a *app) revokeToken(ctx context.Context, id string) error {
	t, err := a.daemon.RevokeToken(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a, t)
	}
	a.notef("Revoked token %s of %s.", t.ID, t.User)
	return nil
}
