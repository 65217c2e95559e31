package gwd

import "github.com/gridwright/gridwright/gwd/internal/audit"

// A role is what a route asks of its caller. Whatever it is, a caller who is no admin
// reaches only their own jobs.
type role int

const (
	anyone role = iota
	// An onlooker is anyone, and has their drivers started if they may submit.
	onlooker
	submitter
	admin
)

// reads is the action of a route that changes nothing.
const reads audit.Action = ""

type route struct {
	pattern string
	role    role
	// action is what the audit log calls it.
	action  audit.Action
	handler handler
}

func (d *daemon) routes() []route {
	return []route{
		{"GET /v1/status", anyone, reads, value(d.getStatus)},
		{"GET /v1/health", anyone, reads, d.getHealth()},
		{"GET /v1/vitals", anyone, reads, value(d.getVitals)},
		{"GET /v1/vitals/sites", submitter, reads, value(d.getSiteVitals)},
		{"GET /metrics", admin, reads, d.getMetrics()},
		{"POST /v1/reload", admin, "reload", value(d.postReload)},
		{"POST /v1/stop", admin, "stop_daemon", d.postStop},
		{"GET /v1/check", admin, reads, value(d.getCheck)},
		{"GET /v1/backup", admin, "backup", d.getBackup},
		{"GET /v1/presets", anyone, reads, value(d.getPresets)},
		{"GET /v1/users", anyone, reads, value(d.getUsers)},
		{"GET /v1/accounting", anyone, reads, d.getAccounting},

		{"POST /v1/jobs", submitter, "submit", value(d.postJobs)},
		{"POST /v1/preview", submitter, reads, value(d.postPreview)},
		{"POST /v1/control", onlooker, "control", value(d.postControl)},
		{"POST /v1/purge", anyone, "purge", value(d.postPurge)},
		{"GET /v1/gone", anyone, reads, value(d.getGone)},
		{"POST /v1/wait", anyone, reads, d.postWait},
		{"GET /v1/jobs", anyone, reads, d.getJobs},
		{"GET /v1/timelines", anyone, reads, d.getTimelines},
		{"GET /v1/logs", anyone, reads, d.getLogs},
		{"GET /v1/submissions", anyone, reads, d.getSubmissions},
		{"GET /v1/jobs/{id}", anyone, reads, value(ofJob(d, describeJob))},
		{"GET /v1/jobs/{id}/history", anyone, reads, value(ofJob(d, describeHistory))},
		{"GET /v1/jobs/{id}/why", onlooker, reads, d.afterFirstAnswers(value(d.getWhy))},
		{"GET /v1/jobs/{id}/log", anyone, reads, d.getLog},
		{"POST /v1/jobs/{id}/attach", submitter, "attach", d.postAttach},
		{"POST /v1/jobs/{id}/exec", submitter, "exec", d.postExec},

		{"POST /v1/flows", submitter, "run_flow", value(d.postFlows)},
		{"GET /v1/flows", anyone, reads, d.getFlows},
		{"GET /v1/flows/{id}", anyone, reads, d.getFlow},
		{"POST /v1/flows/{id}/cancel", anyone, "cancel_flow", value(d.postCancelFlow)},

		{"POST /v1/tokens", anyone, "create_token", notingToken(d.postTokens)},
		{"GET /v1/tokens", anyone, reads, value(d.getTokens)},
		{"POST /v1/tokens/{id}/revoke", anyone, "revoke_token", notingToken(d.postRevoke)},

		{"GET /v1/sources", anyone, reads, d.afterFirstAnswers(value(d.getSources))},
		{"GET /v1/hosts", onlooker, reads, d.afterFirstAnswers(value(d.getHosts))},
		{"GET /v1/hosts/{name}/history", onlooker, reads, d.afterFirstAnswers(value(d.getHostHistory))},
		{"POST /v1/hosts/{name}/reconnect", submitter, "reconnect", value(d.postReconnect)},
		{"GET /v1/hosts/{name}/login", submitter, reads, d.afterFirstAnswers(value(d.getLogin))},
		{"POST /v1/hosts/{name}/login", submitter, "login", value(d.postLogin)},
		{"POST /v1/hosts/{name}/drain", admin, "drain", d.afterFirstAnswers(value(d.postDrain(true)))},
		{"POST /v1/hosts/{name}/resume", admin, "resume_site", d.afterFirstAnswers(value(d.postDrain(false)))},

		{"GET /v1/pilots", onlooker, reads, d.afterFirstAnswers(value(d.getPilots))},
		{"POST /v1/pilots/stop", onlooker, "stop_pilots", value(d.postStopPilots)},
	}
}

// play refuses a caller who does not have a role.
func (c *caller) play(r role) error {
	switch {
	case r == submitter && !c.terms.Submit:
		return denied("%s", c.whyBarred())
	case r == admin && !c.admin:
		return denied("only an administrator may do this: root, or a member of shared.admin_group in config.yaml")
	}
	return nil
}
