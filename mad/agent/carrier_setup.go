package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/arc"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/external"
	"github.com/gridwright/gridwright/mad/internal/gram"
	"github.com/gridwright/gridwright/mad/internal/platform"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// seHostname is the attribute that names the host for a site's files, as in GridWay.
const seHostname = "SE_HOSTNAME"

// A build is the gw program for a remote site.
type build struct {
	path string
	hash wire.Hash
}

// setUpRemote takes of this machine only the MADs' environment. The site's set-up lines
// are for its jobs.
func (a *agent) setUpRemote(ctx context.Context, s wire.Settings) (describer, error) {
	env, err := a.logIn(ctx, "")
	if err != nil {
		return nil, err
	}
	b, err := a.findBuild(s.External.Builds, platformOf(overrides(s, "")))
	if err != nil {
		return nil, err
	}
	remote, err := a.openRemote(s, env.forTools(s))
	if err != nil {
		return nil, err
	}
	a.site.set(readiness{remote: remote, build: b})
	return func(ctx context.Context) (host.Host, error) {
		h, err := describeRemote(s), a.carrier.reach(ctx, remote)
		if site, ok := remote.(batch.Describer); ok && err == nil {
			h, err = describeAsTold(ctx, s, site)
		}
		if site, ok := remote.(batch.Pinger); ok && err == nil {
			err = site.Ping(ctx)
		}
		if site, ok := remote.(batch.Gateway); ok {
			h = withQueueIDs(h, site.Contact())
		}
		return h, err
	}, nil
}

func (a *agent) openRemote(s wire.Settings, env []string) (batch.Remote, error) {
	set := overrides(s, "")
	switch s.Batch {
	case wire.ByMADs:
		return connect(a.carrier, external.New, external.Config{
			External: s.External, Dir: a.root, Env: env,
			Host: s.Site, Manager: cmp.Or(stated(set, host.LRMSName), "fork"), Storage: cmp.Or(stated(set, seHostname), s.Site),
		})
	case wire.ByARC:
		return connect(a.carrier, arc.New, arc.Config{
			Endpoint: s.Endpoint, Wallet: a.bearer.wallet, Options: s.SubmitOptions, Drop: s.DropDirectives, Dir: a.root, Interval: s.PollInterval,
		})
	case wire.ByGRAM:
		return connect(a.carrier, gram.New, gram.Config{
			Endpoint: s.Endpoint, Manager: stated(set, host.LRMSName), GridFTP: s.GridFTP, Storage: stated(set, seHostname),
			Options: s.SubmitOptions, Drop: s.DropDirectives, NoQueue: defaultQueue, Env: env, Wallet: a.bearer.wallet,
		})
	}
	return nil, fmt.Errorf("unknown driver %q", s.Batch)
}

// stated returns a text attribute, or "" for GridWay's word that there is none.
func stated(a host.Attributes, name string) string {
	if text := a[name].Text; text != "NULL" {
		return text
	}
	return ""
}

// platformOf takes a site to be like this machine in what it does not state. OS_NAME is
// mostly the name of a Linux distribution.
func platformOf(a host.Attributes) platform.Platform {
	system := platform.Own.OS
	if name := stated(a, host.OSName); strings.EqualFold(name, "darwin") {
		system = name
	} else if name != "" {
		system = "linux"
	}
	return platform.Parse(system + " " + cmp.Or(stated(a, host.Arch), platform.Own.Arch))
}

func (a *agent) findBuild(dir string, p platform.Platform) (b build, err error) {
	var file *os.File
	if p == platform.Own {
		file, err = os.Open(a.program)
	} else {
		file, err = p.Open(dir)
	}
	if err != nil {
		return b, err
	}
	defer file.Close()
	b.path = file.Name()
	b.hash, err = wire.CopyAndHash(io.Discard, file)
	return b, err
}

// describeAsTold puts what the settings say over what a site says of itself.
func describeAsTold(ctx context.Context, s wire.Settings, site batch.Describer) (host.Host, error) {
	h, err := site.Describe(ctx)
	if err == nil {
		h.Queues, err = choose(h.Queues, s.Queues)
	}
	if err != nil {
		return host.Host{}, err
	}
	h.Name, h.Attributes[host.Hostname] = s.Site, host.Text(s.Site)
	h, set := override(s, h), overrides(s, "")
	for name := range largest {
		if _, given := set[name]; !given && h.Attributes[name].Number == 0 { // the site has not said
			delete(h.Attributes, name)
		}
	}
	return h, nil
}

// withQueueIDs gives an ID to each of a gateway's queues that has a name and needs one.
func withQueueIDs(h host.Host, contact string) host.Host {
	lrms := cmp.Or(stated(h.Attributes, host.LRMSType), stated(h.Attributes, host.LRMSName))
	for _, q := range h.Queues {
		if id := host.FormQueueID(contact, lrms, q.Name); id != "" && q.Name != defaultQueue && stated(q.Attributes, host.QueueID) == "" {
			q.Attributes[host.QueueID] = host.Text(id)
		}
	}
	return h
}

// describeRemote has nothing to measure, and says what the settings do.
func describeRemote(s wire.Settings) host.Host {
	h := host.Host{Name: s.Site, Attributes: host.Attributes{host.Hostname: host.Text(s.Site)}}
	if s.Slots > 0 {
		h.Attributes[host.NodeCount] = host.Number(s.Slots)
	}
	maps.Copy(h.Attributes, overrides(s, ""))
	names := s.Queues
	if len(names) == 0 {
		names = []string{defaultQueue}
	}
	for _, name := range names {
		q := host.Attributes{host.QueueName: host.Text(name), host.QueueStatus: host.Text(host.StatusUp)}
		if s.Slots > 0 {
			q[host.QueueNodeCount], q[host.QueueFreeNodeCount] = host.Number(s.Slots), host.Number(s.Slots)
		}
		maps.Copy(q, overrides(s, name))
		h.Queues = append(h.Queues, host.Queue{Name: name, Attributes: q})
	}
	return h
}
