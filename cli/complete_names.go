package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/sim"
	"github.com/gridwright/gridwright/internal/tell"
)

// The listers of all but jobs.

func offersOf[T any](things []T, describe func(T) offer) []offer {
	offers := make([]offer, len(things))
	for i, thing := range things {
		offers[i] = describe(thing)
	}
	return offers
}

func fixed[T ~string](words ...T) lister {
	return func(context.Context, *client.Client, string) []offer {
		return offersOf(words, func(word T) offer { return offer{word: string(word)} })
	}
}

func anyPolicy(context.Context, *client.Client, string) []offer {
	return offersOf(sim.Policies(), func(p sim.Policy) offer { return offer{word: fmt.Sprint(p)} })
}

// idleConfig returns what the next daemon would read, if absence says that none runs.
func idleConfig(absence error) config.Config {
	dir, err := home.Find("")
	if err != nil || !errors.Is(absence, client.ErrNoDaemon) {
		return config.Config{}
	}
	cfg, _ := config.Load(dir.Config())
	return cfg
}

func offerHost(h client.Host) offer { return offer{h.Name, h.Driver + ", " + string(h.State)} }

func anySite(ctx context.Context, daemon *client.Client, _ string) []offer {
	hosts, err := daemon.Hosts(ctx)
	if err != nil {
		return offersOf(idleConfig(err).Sites, func(s config.Site) offer { return offer{s.Name, string(s.Driver)} })
	}
	return offersOf(hosts, offerHost)
}

func drainedSite(ctx context.Context, daemon *client.Client, _ string) []offer {
	hosts, _ := daemon.Hosts(ctx)
	return offersOf(slices.DeleteFunc(hosts, func(h client.Host) bool { return h.State != client.HostDrained }), offerHost)
}

func openSite(ctx context.Context, daemon *client.Client, typed string) []offer {
	drained := drainedSite(ctx, daemon, typed)
	return slices.DeleteFunc(anySite(ctx, daemon, typed), func(o offer) bool { return slices.Contains(drained, o) })
}

// anyQueue offers nothing until a site's name and a slash are typed.
func anyQueue(ctx context.Context, daemon *client.Client, typed string) (offers []offer) {
	if !strings.Contains(typed, "/") {
		return nil
	}
	hosts, _ := daemon.Hosts(ctx)
	for _, h := range hosts {
		for _, q := range h.Queues {
			offers = append(offers, offer{tell.Place(h.Name, q.Name), fmt.Sprintf("%d of %d free", q.FreeSlots, q.Slots)})
		}
	}
	return offers
}

func anyPreset(ctx context.Context, daemon *client.Client, _ string) []offer {
	presets, err := daemon.Presets(ctx)
	if err != nil {
		return offersOf(idleConfig(err).Presets, func(p config.Preset) offer { return offer{p.Name, strings.Join(p.Flags, " ")} })
	}
	return offersOf(presets, func(p client.Preset) offer { return offer{p.Name, strings.Join(p.Flags, " ")} })
}

func anyPilot(ctx context.Context, daemon *client.Client, _ string) []offer {
	fleets, _ := daemon.Pilots(ctx, client.PilotQuery{})
	return offersOf(pilotsOf(fleets), func(p client.Pilot) offer {
		return offer{pilotName(p.Site, p.ID), string(p.State) + ", " + tell.Plural(p.Tasks, "task")}
	})
}

func anyToken(ctx context.Context, daemon *client.Client, _ string) []offer {
	tokens, _ := daemon.Tokens(ctx)
	return offersOf(tokens, func(t client.Token) offer { return offer{t.ID, labelled(t.Name, t.User)} })
}

func anyUser(ctx context.Context, daemon *client.Client, _ string) []offer {
	users, _ := daemon.Users(ctx)
	return offersOf(users, func(u client.User) offer { return offer{word: u.Name} })
}

func anyRun(ctx context.Context, daemon *client.Client, typed string) []offer {
	return offerRuns(ctx, daemon, typed, func(client.Flow) bool { return true })
}

func runningRun(ctx context.Context, daemon *client.Client, typed string) []offer {
	return offerRuns(ctx, daemon, typed, func(f client.Flow) bool { return f.State == client.FlowRunning })
}

func offerRuns(ctx context.Context, daemon *client.Client, typed string, suits func(client.Flow) bool) (offers []offer) {
	if typed != "" && typed[0] != 'w' {
		return nil
	}
	seen := 0
	for f, err := range daemon.Flows(ctx, "") {
		if seen++; err != nil || seen > maxOffers {
			break
		}
		if suits(f) {
			offers = append(offers, offer{tell.FlowName(f.ID), labelled(nearby(f.Source), string(f.State))})
		}
	}
	return offers
}

// labelled puts a user's text last, since a shell cuts long descriptions short.
func labelled(name, label string) string { return strings.TrimSuffix(label+": "+abridged(name), ": ") }
