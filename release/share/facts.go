package main

// An entry is a fact of the program that no command's help has.
type entry struct{ term, meaning string }

var environment = []entry{
	{"GW_HOME", "The directory of state and configuration. The default is /var/lib/gridwright if this machine has a shared daemon, or else ~/.gw."},
	{"GW_SERVER", "A daemon on another machine, as host:port or an https URL. It goes before GW_HOME."},
	{"GW_TOKEN, GW_TOKEN_FILE", "The token for that daemon, or a file that holds it."},
	{"GW_CA_FILE", "That daemon's certificate or its issuer's, in PEM. Without it, the system's authorities count."},
	{"GW_LOG_LEVEL, GW_RETENTION, ...", "In the daemon's environment, these override the keys log.level, retention and so on of config.yaml."},
	{"GW_LOCATION", "Where gw config import looks for GridWay's files."},
	{"NO_COLOR", "If it is set and not empty, nothing is coloured."},
	{"SSH_AUTH_SOCK, X509_USER_PROXY, BEARER_TOKEN_FILE, ...", "Your credentials. Each command tells the daemon where they now are."},
}

var files = []entry{
	{"$GW_HOME/config.yaml", "The sites and all other settings. gw reload applies a change."},
	{"$GW_HOME/gwd.log", "The daemon's log, one JSON object a line."},
	{"$GW_HOME/audit.log", "Who changed what."},
	{"$GW_HOME/gwd.sock", "The daemon's socket."},
	{"$GW_HOME/store/", "The jobs. Copy it with gw admin backup."},
	{"$GW_HOME/logs/", "What commands have printed, for gw logs."},
	{"~/.gridwright/", "At a site that is reached by ssh and sets no workdir: the agent, its cache and the staged jobs."},
}

var exitCodes = []entry{
	{"0", "Success. After a wait: every job exited with 0."},
	{"1", "An error. After a wait: a job did not succeed, or is blocked. gw run, gw exec and gw submit --wait on one command exit with that command's code."},
	{"2", "A mistake on the command line."},
	{"124", "The time of --timeout ran out."},
	{"130", "Ctrl-C or SIGTERM ended a wait. The jobs go on."},
}

var gridwayExitCodes = []entry{
	{"0", "Success."},
	{"1", "A mistake on the command line."},
	{"130", "Ctrl-C or SIGTERM ended a wait."},
	{"255", "An error."},
}
