package gwd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/passwd"
)

// examine notes what is valid in a shared daemon's configuration, but is likely a slip.
func (d *daemon) examine(ctx context.Context, cfg config.Config) {
	if !d.shared {
		return
	}
	_, err := os.Stat(d.home.Config())
	d.hadConfig.Store(err == nil)
	var doubts []string
	group := func(name string) {
		if name != "" && errors.Is(passwd.CheckGroup(ctx, name), passwd.ErrUnknownGroup) {
			doubts = append(doubts, fmt.Sprintf("config.yaml names the group %q, which this machine does not have", name))
		}
	}
	group(cfg.Shared.AdminGroup)
	for _, u := range cfg.Users {
		group(u.Group)
	}
	for _, name := range cfg.Logins() {
		if _, err := d.accounts.ByName(ctx, name); errors.Is(err, passwd.ErrUnknown) {
			doubts = append(doubts, fmt.Sprintf("config.yaml names the user %q, who has no account", name))
		}
	}
	for _, s := range cfg.Sites {
		if strings.Contains(s.For("", config.Access{}).Workdir, "$") {
			doubts = append(doubts, fmt.Sprintf("the workdir of %s has a $ that is not replaced; the user's name is ${USER}", s.Name))
		}
	}
	for _, doubt := range doubts {
		d.log.Warn(doubt)
	}
	d.doubts.Store(&doubts)
}
