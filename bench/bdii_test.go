package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/info/bdii"
)

const (
	directoryQueues, queuesPerHost = 5000, 10
	// ourFreeSlots is what each queue has for the user's VO.
	ourFreeSlots = 7
)

// A schema is a version of GLUE, with the entries of a host and of a queue. In them $H is
// the host's name and $Q the queue's.
type schema struct {
	name, base  string
	host, queue string
	// The entries that a refresh fetches for each.
	perHost, perQueue int
	// filter is the plainest that finds those.
	filter string
}

func (s schema) ldif(hosts int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "dn: %s\nobjectClass: organization\n", s.base)
	for h := range hosts {
		name := fmt.Sprintf("ce.site%d.example.org", h)
		text.WriteString(strings.ReplaceAll(s.host, "$H", name))
		for q := range queuesPerHost {
			text.WriteString(strings.NewReplacer("$H", name, "$Q", fmt.Sprint("queue", q)).Replace(s.queue))
		}
	}
	return text.String()
}

// A refresh is a directory, and what is asked of it.
type refresh struct {
	*bench
	settings       bdii.Settings
	hosts, entries int
}

func directory(b *bench) {
	hosts, rounds := b.size(directoryQueues)/queuesPerHost, 3*b.rounds
	server := testbed.BDII(b, glue1.ldif(hosts), glue2.ldif(hosts))
	for _, s := range []schema{glue1, glue2} {
		r := &refresh{
			bench: b, hosts: hosts, entries: hosts * (s.perHost + queuesPerHost*s.perQueue),
			settings: bdii.Settings{URLs: []string{server.URL}, Base: s.base, VO: "biomed"},
		}
		searches, err := r.settings.Searches()
		b.must(err)
		search := searches[0] // it finds the queues, and so is the only one made
		same := append([]string{"-E", fmt.Sprintf("pr=%d/noprompt", search.PageSize), search.Filter}, search.Attributes...)
		add := func(work, baseline string, ours, theirs trial) {
			ofOurs, ofTheirs := interleave(rounds, ours, theirs)
			row := compare(work, ofOurs, baseline, ofTheirs)
			b.add(row.against(goal{"< 2×", row.ratio < 2}))
		}
		var ourCPU, theirCPU sample
		add(fmt.Sprintf("Refresh %s queues from a BDII, %s (%s entries)", count(hosts*queuesPerHost), s.name, count(r.entries)),
			"ldapsearch, the same search", r.discover(&ourCPU), r.ldapsearch(&theirCPU, same...))
		b.add(compare("Its CPU time, without the server's", ourCPU, "ldapsearch", theirCPU))
		add("The same refresh", "ldapsearch, the same entries whole and unpaged", r.discover(new(sample)), r.ldapsearch(new(sample), s.filter))
		add("The same in a daemon, from `gw reload` until it has the hosts", "ldapsearch, the same search", r.reload(b.newRig(local)), r.ldapsearch(new(sample), same...))
	}
}

// ldapsearch counts what a search finds. Its trial prints to /dev/null, and adds its CPU time to cpu.
func (r *refresh) ldapsearch(cpu *sample, search ...string) trial {
	command := func() *exec.Cmd {
		args := []string{"-x", "-LLL", "-o", "ldif-wrap=no", "-H", r.settings.URLs[0], "-b", r.settings.Base}
		cmd := exec.CommandContext(r.Context(), "ldapsearch", append(args, search...)...)
		cmd.Env = []string{"LDAPNOINIT=1"}
		return cmd
	}
	found, err := command().Output()
	r.must(err)
	r.expect("entries that ldapsearch finds", strings.Count("\n"+string(found), "\ndn: "), r.entries)
	return func() time.Duration {
		cmd := command()
		took := timed(func() { r.must(cmd.Run()) })
		*cpu = append(*cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		return took
	}
}

// discover returns a trial of the driver alone, which adds its CPU time to cpu.
func (r *refresh) discover(cpu *sample) trial {
	return func() time.Duration {
		runtime.GC()
		used, start := r.cpu(os.Getpid()), time.Now()
		answer, err := bdii.New(r.settings).Discover(r.Context())
		took := time.Since(start)
		*cpu = append(*cpu, r.cpu(os.Getpid())-used)
		r.must(err)
		queues := 0
		for _, e := range answer.Entries {
			for _, q := range e.Queues {
				if e.Trouble == "" && q.Attributes[host.QueueFreeNodeCount].Number == ourFreeSlots {
					queues++
				}
			}
		}
		r.expect("queues with their hardware and the VO's figures", queues, r.hosts*queuesPerHost)
		return took
	}
}

// reload has a daemon discover afresh. No rule leads to the hosts, so none is contacted.
func (r *refresh) reload(daemon *rig) trial {
	config, err := json.Marshal(map[string]any{
		"sites": []site{local},
		"bdii":  []map[string]string{{"url": r.settings.URLs[0], "base": r.settings.Base, "vo": r.settings.VO}},
	})
	r.must(err)
	r.must(os.WriteFile(home.Dir(daemon.home).Config(), config, 0o600))
	return func() time.Duration {
		start := time.Now()
		daemon.gw("reload")
		var source client.Source
		for source.AnsweredAt == nil || source.AnsweredAt.Before(start) {
			time.Sleep(2 * time.Millisecond)
			sources, err := daemon.api.Sources(r.Context())
			r.must(err)
			if source = sources[0]; time.Since(start) > time.Minute {
				r.Fatalf("no refresh: %+v", source)
			}
		}
		took := time.Since(start)
		r.expect("hosts", source.Hosts, r.hosts)
		return took
	}
}

var glue1 = schema{
	name: "GLUE 1.3", base: "o=grid", perHost: 2, perQueue: 2,
	filter: "(|(objectClass=GlueCE)(objectClass=GlueCluster)(objectClass=GlueSubCluster)(&(objectClass=GlueVOView)(GlueVOViewLocalID=biomed)))",
	host: `
dn: Mds-Vo-name=$H,o=grid
objectClass: Mds

dn: GlueClusterUniqueID=$H,Mds-Vo-name=$H,o=grid
objectClass: GlueClusterTop
objectClass: GlueCluster
objectClass: GlueKey
GlueForeignKey: GlueSiteUniqueID=$H

dn: GlueSubClusterUniqueID=$H,GlueClusterUniqueID=$H,Mds-Vo-name=$H,o=grid
objectClass: GlueClusterTop
objectClass: GlueSubCluster
objectClass: GlueHostArchitecture
objectClass: GlueHostMainMemory
objectClass: GlueHostOperatingSystem
objectClass: GlueHostProcessor
objectClass: GlueKey
GlueSubClusterName: $H
GlueSubClusterLogicalCPUs: 640
GlueHostArchitecturePlatformType: x86_64
GlueHostArchitectureSMPSize: 32
GlueHostProcessorModel: Xeon
GlueHostProcessorClockSpeed: 2800
GlueHostProcessorOtherDescription: Cores=16, Benchmark=11.5-HEP-SPEC06
GlueHostMainMemoryRAMSize: 65536
GlueHostOperatingSystemName: AlmaLinux
GlueHostOperatingSystemRelease: 9.4
GlueHostOperatingSystemVersion: Seafoam
GlueChunkKey: GlueClusterUniqueID=$H
`,
	queue: `
dn: GlueCEUniqueID=$H:2119/jobmanager-pbs-$Q,Mds-Vo-name=$H,o=grid
objectClass: GlueCETop
objectClass: GlueCE
objectClass: GlueCEAccessControlBase
objectClass: GlueCEInfo
objectClass: GlueCEPolicy
objectClass: GlueCEState
objectClass: GlueKey
GlueCEName: $Q
GlueCEImplementationName: LCG-CE
GlueCEInfoHostName: $H
GlueCEInfoLRMSType: pbs
GlueCEInfoTotalCPUs: 640
GlueCEStateStatus: Production
GlueCEStateFreeCPUs: 40
GlueCEStateFreeJobSlots: 40
GlueCEStateRunningJobs: 600
GlueCEStateWaitingJobs: 12
GlueCEStateEstimatedResponseTime: 300
GlueCEPolicyMaxWallClockTime: 4320
GlueCEPolicyMaxCPUTime: 2880
GlueCEPolicyMaxRunningJobs: 640
GlueCEPolicyMaxTotalJobs: 6400
GlueCEPolicyPriority: 1
GlueCEAccessControlBaseRule: VO:atlas
GlueCEAccessControlBaseRule: VO:biomed
GlueCEAccessControlBaseRule: VO:dteam
GlueForeignKey: GlueClusterUniqueID=$H
` + voView("atlas", 33) + voView("biomed", ourFreeSlots) + voView("dteam", 0),
}

func voView(vo string, free int) string {
	return fmt.Sprintf(`
dn: GlueVOViewLocalID=%[1]s,GlueCEUniqueID=$H:2119/jobmanager-pbs-$Q,Mds-Vo-name=$H,o=grid
objectClass: GlueCETop
objectClass: GlueVOView
objectClass: GlueCEAccessControlBase
objectClass: GlueCEState
objectClass: GlueKey
GlueCEAccessControlBaseRule: VO:%[1]s
GlueCEStateFreeJobSlots: %[2]d
GlueCEStateRunningJobs: 200
GlueCEStateWaitingJobs: 4
GlueCEStateEstimatedResponseTime: 300
GlueChunkKey: GlueCEUniqueID=$H:2119/jobmanager-pbs-$Q
`, vo, free)
}

var glue2 = schema{
	name: "GLUE 2", base: "o=glue", perHost: 4, perQueue: 2,
	filter: "(objectClass=GLUE2Entity)",
	host: `
dn: GLUE2ServiceID=$H,o=glue
objectClass: GLUE2ComputingService
GLUE2ServiceType: org.globus.gram
GLUE2ServiceQualityLevel: production
GLUE2ServiceAdminDomainForeignKey: $H

dn: GLUE2EndpointID=$H_gram,GLUE2ServiceID=$H,o=glue
objectClass: GLUE2ComputingEndpoint
GLUE2EndpointURL: https://$H:2119/jobmanager-pbs
GLUE2EndpointInterfaceName: org.globus.gram
GLUE2EndpointQualityLevel: production
GLUE2EndpointHealthState: ok
GLUE2EndpointServingState: production
GLUE2EndpointServiceForeignKey: $H

dn: GLUE2ManagerID=$H_manager,GLUE2ServiceID=$H,o=glue
objectClass: GLUE2ComputingManager
GLUE2ManagerProductName: pbs
GLUE2ManagerServiceForeignKey: $H
GLUE2ComputingManagerTotalLogicalCPUs: 640

dn: GLUE2ResourceID=$H_nodes,GLUE2ServiceID=$H,o=glue
objectClass: GLUE2ExecutionEnvironment
GLUE2ResourceManagerForeignKey: $H_manager
GLUE2ExecutionEnvironmentPlatform: amd64
GLUE2ExecutionEnvironmentTotalInstances: 20
GLUE2ExecutionEnvironmentLogicalCPUs: 32
GLUE2ExecutionEnvironmentCPUModel: Xeon
GLUE2ExecutionEnvironmentCPUClockSpeed: 2800
GLUE2ExecutionEnvironmentMainMemorySize: 65536
GLUE2ExecutionEnvironmentOSFamily: linux
GLUE2ExecutionEnvironmentOSName: almalinux
GLUE2ExecutionEnvironmentOSVersion: 9.4
GLUE2ExecutionEnvironmentConnectivityIn: FALSE
GLUE2ExecutionEnvironmentConnectivityOut: TRUE
`,
	queue: `
dn: GLUE2ShareID=$H_$Q,GLUE2ServiceID=$H,o=glue
objectClass: GLUE2ComputingShare
GLUE2ShareServiceForeignKey: $H
GLUE2ShareEndpointForeignKey: $H_gram
GLUE2ShareResourceForeignKey: $H_nodes
GLUE2ComputingShareComputingEndpointForeignKey: $H_gram
GLUE2ComputingShareExecutionEnvironmentForeignKey: $H_nodes
GLUE2ComputingShareMappingQueue: $Q
GLUE2ComputingShareServingState: production
GLUE2ComputingShareMaxWallTime: 259200
GLUE2ComputingShareMaxCPUTime: 172800
GLUE2ComputingShareMaxRunningJobs: 640
GLUE2ComputingShareMaxTotalJobs: 6400
GLUE2ComputingShareRunningJobs: 600
GLUE2ComputingShareWaitingJobs: 12
GLUE2ComputingShareEstimatedAverageWaitingTime: 300
GLUE2ComputingShareFreeSlots: ` + fmt.Sprint(ourFreeSlots) + `

dn: GLUE2PolicyID=$H_$Q_policy,GLUE2ShareID=$H_$Q,GLUE2ServiceID=$H,o=glue
objectClass: GLUE2MappingPolicy
GLUE2PolicyScheme: org.glite.standard
GLUE2PolicyRule: VO:atlas
GLUE2PolicyRule: VO:biomed
GLUE2PolicyRule: VO:dteam
GLUE2MappingPolicyShareForeignKey: $H_$Q
`,
}
