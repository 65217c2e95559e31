package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/job"
)

const batchSite = "sites:\n  - name: a\n    driver: slurm\n    "

const everyPilotKey = `queues: [short, long]
    pilots:
      max: 200
      cores: 32
      memory: 1.5 GiB
      gpus: 2
      walltime: 1-12:00:00
      idle_timeout: 90
      queue: long
      policy: Greedy
      scratch: ${SLURM_TMPDIR}/gw
      listen: :6726
`

func usualPilots(change func(*Pilots)) *Pilots {
	p := DefaultPilots()
	change(&p)
	return &p
}

func TestPilotsAreReadAndWrittenAlike(t *testing.T) {
	usual := &Pilots{Max: 10, IdleTimeout: 5 * time.Minute, Policy: Demand}
	for text, want := range map[string]*Pilots{
		"":                      nil,
		"pilots: false":         nil,
		"pilots: null":          nil,
		"pilots:":               usual,
		"Pilots: # all":         usual,
		"pilots: {}":            usual,
		"pilots: true":          usual,
		"pilots: {max: }":       usual,
		"pilots: {walltime: 0}": usual,
		"<<: {pilots: }":        usual,

		"<<: {pilots: }\n    pilots: no": nil,

		"pilots: {max: 0}":               usualPilots(func(p *Pilots) { p.Max = 0 }),
		"pilots: {queue: any}":           usualPilots(func(p *Pilots) { p.Queue = "any" }),
		"pilots: {scratch: $TMPDIR}":     usualPilots(func(p *Pilots) { p.Scratch = "$TMPDIR" }),
		"pilots: {listen: None}":         usualPilots(func(p *Pilots) { p.Listen = "none" }),
		"pilots: {listen: login1-ib}":    usualPilots(func(p *Pilots) { p.Listen = "login1-ib" }),
		"pilots: {listen: 10.0.0.1}":     usualPilots(func(p *Pilots) { p.Listen = "10.0.0.1" }),
		"pilots: {listen: '[::1]:6726'}": usualPilots(func(p *Pilots) { p.Listen = "[::1]:6726" }),
		everyPilotKey: {
			Max: 200, Shape: job.Resources{Cores: 32, Memory: 1536, GPUs: 2, Walltime: 36 * 3600}, IdleTimeout: 90 * time.Second,
			Queue: "long", Policy: Greedy, Scratch: "${SLURM_TMPDIR}/gw", Listen: ":6726",
		},
	} {
		site := load(t, write(t, batchSite+text)).Sites[0]
		if diff := cmp.Diff(want, site.Apart("ann", Access{As: "a1"}).Pilots); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
		path := write(t, "sites: []")
		if _, err := AddSite(path, site); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(site, load(t, path).Sites[0]); diff != "" {
			t.Errorf("%q, once added (-want +got):\n%s", text, diff)
		}
	}
}

func TestARuleGivesItsHostsPilots(t *testing.T) {
	c := load(t, write(t, "rules:\n  - driver: slurm\n    "+everyPilotKey))
	if p := c.Rules[0].For("far").Pilots; p == nil || p.Max != 200 || p.Scratch != "${SLURM_TMPDIR}/gw" {
		t.Errorf("got %+v", p)
	}
}

func TestMistakesOfPilots(t *testing.T) {
	const in = batchSite + "pilots:\n      "
	wantMistakes(t, map[string]string{
		"sites:\n  - name: a\n    pilots:":   `3: pilots does not apply to the driver local; remove it, or write driver: slurm`,
		batchSite + "pilot: true":            `4: unknown key "pilot"; did you mean pilots?`,
		batchSite + "pilots: 20":             `4: pilots: "20" is not allowed; write true or false, or settings like {max: 20`,
		batchSite + "pilots: [max: 2]":       `4: pilots cannot be a list`,
		batchSite + "pilots:\n    cores: 16": `5: unknown key "cores"; if it is for pilots, indent it under pilots:`,

		in + "idle-timeout: 1m":   `5: unknown key "idle-timeout"; did you mean idle_timeout?`,
		in + "max: 10001":         `5: max: "10001" is not allowed; write a whole number from 0 to 10000`,
		in + "cores: all":         `5: cores: "all" is not allowed`,
		in + "cores: 65537":       `5: cores: "65537" is not allowed; write a whole number from 0 to 65536`,
		in + "gpus: -1":           `5: gpus: "-1" is not allowed`,
		in + "memory: lots":       `5: memory: "lots" is not an amount of memory`,
		in + "walltime: 240":      `5: walltime: "240" has no unit`,
		in + "walltime: 59s":      `5: walltime: "59s" is too short for a pilot`,
		in + "walltime: 4:00":     `5: walltime: "4:00" may mean hours or minutes`,
		in + "idle_timeout: 0.5":  `5: idle_timeout: "0.5" is not a span of time of a second or more`,
		in + "queue: a,b":         `5: queue: "a,b" is more than one queue`,
		in + "policy: gredy":      `5: policy: "gredy" is not a policy; did you mean greedy?`,
		in + "scratch: ~/tmp":     `5: scratch: "~/tmp" is not an absolute path`,
		in + "scratch: ${TMPDIR":  `5: scratch: "${TMPDIR" is not an absolute path`,
		in + "listen: 6726":       `5: listen: "6726" is not an address`,
		in + "listen: false":      `5: listen: "false" is not an address`,
		in + "listen: a:65536":    `5: listen: "a:65536" is not an address`,
		in + "listen: 10.0.0.0/8": `5: listen: "10.0.0.0/8" is not an address`,

		in + "queue: lnog\n    queues: [long]":      `5: queue: "lnog" is not among the site's queues; did you mean long?`,
		in + "<<: {queue: gpu}\n    queues: [long]": `4: queue: "gpu" is not among the site's queues; choose from long`,

		"rules:\n  - driver: slurm\n    pilots: {scratch: '/tmp/${HOST}'}": `3: pilots: ${HOST} is replaced only in`,
	})
}
