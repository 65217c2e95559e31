package gwd

import (
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/info"
	"github.com/gridwright/gridwright/mad/info/bdii"
)

// recallSources takes up the views that an earlier daemon kept. Without them the hosts
// that hold jobs would seem to have left, and be reached by their old settings.
func (d *daemon) recallSources(sources []config.Source) {
	for _, s := range sources {
		d.hosts.news = append(d.hosts.news, info.News{View: d.sources.Recall(info.Watch{Name: s.Name, Identity: identityOf(s)})})
	}
}

// watchSources has the sources watched in place of the earlier ones.
func (d *daemon) watchSources(sources []config.Source) {
	watches := make([]info.Watch, len(sources))
	for i, s := range sources {
		watches[i] = info.Watch{
			Name:               s.Name,
			Identity:           identityOf(s),
			Source:             sourceOf(s),
			DiscoveryInterval:  s.DiscoveryInterval,
			MonitoringInterval: s.MonitoringInterval,
			Timeout:            s.Timeout,
			ExpireAfter:        s.ExpireAfter,
		}
	}
	d.sources.Configure(nil)
	d.inbox.takeViews() // those of the earlier ones
	d.sources.Configure(watches)
}

func sourceOf(s config.Source) info.Source {
	switch {
	case s.BDII != nil:
		return bdii.New(bdii.Settings(*s.BDII))
	case s.File != "":
		return info.File{Path: s.File, Root: s.Root}
	case len(s.Command) > 0:
		return info.Command{Words: s.Command, Host: s.Host}
	}
	return info.NewMAD(s.MAD.Program, s.MAD.Args)
}

// identityOf leaves out of a source's settings those that change no answer, such as a
// directory's servers: another is most often added while the first is down.
func identityOf(s config.Source) string {
	asked := config.Source{File: s.File, Root: s.Root, Command: s.Command, Host: s.Host, MAD: s.MAD}
	if b := s.BDII; b != nil {
		asked.BDII = &config.BDII{Base: b.Base, VO: b.VO, FQAN: b.FQAN, Filter: b.Filter}
	}
	return string(codec.Encode(asked))
}
