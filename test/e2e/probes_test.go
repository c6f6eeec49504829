//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/hostile"
	"github.com/plimsoll-io/plimsoll/test/manual"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// servers plays those of a workload's pods.
type servers struct {
	mu       sync.Mutex
	handlers []http.HandlerFunc
	asked    atomic.Int32
}

func (p *servers) play(i int, handler http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[i] = handler
}

// say has some pods answer with a body, or all if it names none.
func (p *servers) say(body string, pods ...int) {
	for i := range p.handlers {
		if len(pods) == 0 || i == pods[0] {
			p.play(i, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		}
	}
}

// answering makes the group a, with ready pods that all answer with a body.
func (s space) answering(kind string, n int, body string) *servers {
	s.Helper()
	s.group(workload{kind: kind, name: "a", replicas: n, pods: kind == "", port: true})
	p := &servers{handlers: make([]http.HandlerFunc, n)}
	p.say(body)
	var pods corev1.PodList
	s.eventually(func() error {
		return cmp.Or(admin.List(s.Context(), &pods, client.InNamespace(s.ns)), differ(n, len(pods.Items)))
	})
	for i := range pods.Items {
		s.check(s.start(&pods.Items[i], '.'))
		s.check(env.Answer(s.Context(), &pods.Items[i], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.asked.Add(1)
			p.mu.Lock()
			handler := p.handlers[i]
			p.mu.Unlock()
			handler(w, r)
		})))
	}
	return p
}

func (s space) recipe(name string) string {
	s.Helper()
	spec, err := manual.Recipe("probes.md", name)
	s.check(err)
	return spec
}

// hpaAsks writes to the Scaler a as the HPA does, which may not patch.
func (s space) hpaAsks(replicas int32) (answer scaleclient.Answer) {
	s.Helper()
	scaler := scaleclient.New(asHPA).Scaler(s.ns, "a")
	s.eventually(func() error {
		read := scaler.Get(s.Context())
		read.Spec.Replicas = replicas
		answer = scaler.Put(s.Context(), &read.Scale)
		return answer.Err
	})
	return answer
}

const (
	counting    = "probe: {port: http}, scaleDown: {keepReady: Majority, members: 'answers.map(a, a.members).max()'}"
	deploymentA = "workloads: {kind: Deployment, name: a}, "
)

func TestTheCountFollowsTheProductsMembers(t *testing.T) {
	s := parallel(t)
	p := s.answering("", 5, `{"members": 5}`)
	s.role(counting)
	s.acted("r")
	s.equal(int32(0), p.asked.Load())

	s.refused("scale sts/a --replicas=2", "of the 3 that a majority of 5 needs; the product counts 5 members")
	for n := 4; n >= 1; n-- {
		p.say(fmt.Sprintf(`{"members": %d}`, n))
		s.kubectl(fmt.Sprint("scale sts/a --replicas=", n))
		s.letGo(fmt.Sprint("a-", n))
	}
	before := p.asked.Load()
	s.kubectl("scale sts/a --replicas=2")
	s.equal(before, p.asked.Load())
}

func TestEveryWayInGivesTheProductsVerdict(t *testing.T) {
	s := parallel(t)
	p := s.answering("", 5, `{"members": 7}`)
	s.role(counting)
	const cause = "a majority of 7"
	s.refused("scale sts/a --replicas=2", cause, "A count of 4 would pass")
	s.contains(s.hpaAsks(2).Warning, "granted 4", cause)
	s.letGo("a-4")

	// A correction is held as long, and goes on once the product has dropped its members.
	before := p.asked.Load()
	s.role(counting + ", hardLimit: 2, outOfBounds: Correct")
	s.eventually(func() error { return differ(true, p.asked.Load() >= before+8) })
	s.hasCounts(4)
	p.say(`{"members": 3}`)
	s.awaitCounts(2)
}

func TestAHeldAutoscalerSeldomAsks(t *testing.T) {
	s := parallel(t)
	p := s.answering("", 3, `{"members": 5}`)
	s.role(counting)
	start := time.Now()
	for range 100 {
		s.contains(s.hpaAsks(2).Warning, "granted 3")
	}
	// Each replica asks each pod once in five seconds.
	if asked, most := int(p.asked.Load()), len(env.Replicas)*3*(1+int(time.Since(start)/(5*time.Second))); asked > most {
		t.Errorf("the pods were asked %d times, want at most %d", asked, most)
	}

	// An answer that would grant the step is not gone by once it is old.
	p.say(`{"members": 3}`)
	for range 4 {
		s.kubectl("scale sts/a --replicas=2 --dry-run=server")
	}
	p.say(`{"members": 5}`)
	s.contains(s.hpaAsks(2).Warning, "granted 3")
}

func TestAHostilePodCostsOneRefusal(t *testing.T) {
	s := parallel(t)
	p := s.answering("", 3, `{"well": true}`)
	s.role("probe: {port: http}, scaleDown: {onlyIf: [{rule: 'answers.all(a, a.well)'}]}")
	for name, pod := range hostile.Pods {
		p.play(1, pod.HandlerFunc)
		before := p.asked.Load()
		answer := s.direct("a").Set(s.Context(), 2)
		s.fails(answer, http.StatusForbidden, "pod a-1 ", pod.Silence, "confirm-scale=3-to-2")
		if asked := p.asked.Load() - before; asked != 3 {
			t.Errorf("a pod that %s: the three were asked %d times", name, asked)
		}
	}
	// CEL's own message would quote the value.
	s.role("probe: {port: http}, scaleDown: {onlyIf: [{rule: 'answers.all(a, int(a.well) == 1)'}]}")
	p.say(`{"well": "` + hostile.Mark + `"}`)
	out, _ := s.try("", "scale", "sts/a", "--replicas=2")
	s.contains(out, "spec.scaleDown.onlyIf[0]: a value cannot be converted")
	s.awaitEvent("StatefulSet/a", "ScaleRefused", "cannot be converted")
	if shown := out + s.kubectl("get events,scalingroles,scalers,ledgers -o yaml"); strings.Contains(shown, hostile.Mark) {
		t.Errorf("an answer is shown:\n%s", shown)
	}
	s.confirm("3-to-2")
	s.kubectl("scale sts/a --replicas=2")
}

func TestABusyWorkerHoldsItsDeployment(t *testing.T) {
	s := parallel(t)
	p := s.answering("Deployment", 3, `{"busy": false}`)
	p.say(`{"busy": true}`, 1)
	s.role(deploymentA + s.recipe("A queue worker"))
	s.grants("a", 2, 3, "may not leave yet")
	p.play(1, hostile.Pods["redirects"].HandlerFunc)
	s.grants("a", 2, 3, "answered with status 302")
	p.say(`{"busy": false}`)
	s.grants("a", 2, 2)
}

func TestAPrimaryWaitsForItsCanary(t *testing.T) {
	s := parallel(t)
	s.groups(5)
	s.role(s.recipe("A canary"))
	s.grants("a", 4, 4)
	const canary = "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, status: {phase: %s}}"
	s.apply(canary, "Progressing")
	s.grants("a", 3, 4, "The canary is still being analysed")
	s.apply(canary, "Succeeded")
	s.grants("a", 3, 3)
}

func TestMetaNodesStopLast(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.group(workload{name: "data", replicas: 2, pods: true, labels: "role: none"})
	s.kubectl("wait sts/data --for=jsonpath={.status.replicas}=2")
	s.role(s.recipe("Meta nodes"))
	s.refused("scale sts/a --replicas=0", "Stop the data nodes first")
	s.kubectl("scale sts/a --replicas=2")
	s.kubectl("scale sts/data --replicas=0")
	s.kubectl("wait sts/data --for=jsonpath={.status.replicas}=0")
	s.kubectl("scale sts/a --replicas=0")
}

func TestALimitFollowsAnotherWorkload(t *testing.T) {
	s := parallel(t)
	s.group(workload{kind: "Deployment", name: "a", replicas: 1})
	s.role(deploymentA + s.recipe("A shared database"))
	limit := func(want int32) {
		s.Helper()
		s.awaitScaler("a", func(status autoscaling.ScalerStatus) error { return differ(&want, status.Limit) })
	}
	limit(20)
	s.group(workload{kind: "Deployment", name: "jobs", replicas: 8})
	limit(4)
	s.contains(s.hpaAsks(9).Warning, "granted 4")
	s.kubectl("scale deploy/jobs --replicas=7")
	s.refused("scale deploy/a --replicas=7", "a hard limit of 6")
	s.kubectl("delete deploy/jobs")
	limit(20)
}

func TestAConditionSeesTheStepAndTheAutoscaler(t *testing.T) {
	s := parallel(t)
	s.groups(5)
	s.role(`scaleDown: {onlyIf: [{rule: "step.user == 'editor' && !step.byAutoscaler && step.from - step.to == 1 && step.to >= autoscaler.?minReplicas.orValue(0)"}]}`)
	s.refused("scale sts/a --replicas=4", "spec.scaleDown.onlyIf[0] is false")
	s.contains(s.kubectl("plimsoll explain a --replicas=4 --as=editor"), "granted 4")
	s.grants("a", 3, 5, "is not met")
	s.grants("a", 4, 4)
	s.temporary("%s", hpa(onScaler("a"), 4, 9))
	s.awaitRefusal("scale sts/a --replicas=3 --as=editor", "is not met")
}

func TestReadingNeedsTheAuthorsRights(t *testing.T) {
	s := parallel(t)
	s.kubectl("create role author --verb=* --resource=scalingroles,statefulsets.apps/scale")
	s.kubectl("create rolebinding author --role=author --user=author")
	write := func(spec string) (string, error) {
		return s.try(roleManifest("r", spec), "apply", "--server-side", "--as=author", "-f", "-")
	}
	const related = "related: {a: {apiVersion: apps/v1, kind: Deployment, name: a}, b: {apiVersion: flagger.app/v1beta1, kind: Canary, name: b}}"
	s.eventually(func() error { _, err := write("floor: 1"); return err })
	for i, c := range [][3]string{
		{"probe: {port: 80}", "get on pods/proxy", "pods/proxy"},
		{related, "get on each of its kinds", "deployments.apps"},
		{related, "get on each of its kinds", "canarys.flagger.app"},
	} {
		out, _ := write(c[0])
		s.contains(out, c[1])
		s.kubectl(fmt.Sprintf("create role more-%d --verb=get --resource=%s", i, c[2]))
		s.kubectl(fmt.Sprintf("create rolebinding more-%d --role=more-%[1]d --user=author", i))
	}
	s.eventually(func() error { _, err := write("probe: {port: 80}, " + related); return err })

	for spec, says := range map[string]string{
		"related: {s: {apiVersion: v1, kind: Secret, name: s}}":     "Plimsoll reads none",
		"probe: {port: 80, path: /a/../b}":                          "must not contain ..",
		"probe: {port: 0}":                                          "from 1 to 65535",
		"scaleDown: {members: '3'}":                                 "needs keepReady: Majority",
		"scaleDown: {onlyIf: [{rule: 'answers.all(a, a)'}]}":        "needs the role to have probe",
		related + ", scaleUp: {onlyIf: [{rule: 'has(related.c)'}]}": "spec.scaleUp.onlyIf[0].rule",
	} {
		_, err := s.applyAs("test", roleManifest("bad", spec))
		s.contains(fmt.Sprint(err), says)
	}

	// With ten namespaces, a probe and four related objects, the policy makes all the checks that it can.
	s.temporary("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s}, subjects: [{kind: User, name: %[1]s}], "+
		"roleRef: {kind: ClusterRole, name: %[1]s}}", s.ns)
	const rights = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, rules: [
		{apiGroups: [plimsoll.io], resources: [scalingroletemplates], verbs: [create]}, {apiGroups: ["", apps], resources: [%s], verbs: [get]}]}`
	s.temporary(rights, s.ns, "deployments")
	s.kubectl("create rolebinding vendor --role=author --user=" + s.ns)
	four := strings.NewReplacer("X", "{apiVersion: apps/v1, kind: Deployment, name: a}").Replace("{a: X, b: X, c: X, d: X}")
	template := fmt.Sprintf(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRoleTemplate, metadata: {name: %s}, spec: {
		namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%s]}]},
		role: {workloads: {name: a}, autoscaling: Allowed, probe: {port: 80}, related: %s}}}`, s.ns, strings.Repeat(s.ns+",", 10), four)
	create := func(says string) {
		s.Helper()
		s.eventually(func() error {
			out, _ := s.try("---\n"+template, "create", "--dry-run=server", "--validate=false", "--as="+s.ns, "-f", "-")
			return mentions(out, says)
		})
	}
	create("get on pods/proxy in all namespaces")
	s.apply(rights, s.ns, "deployments, pods/proxy")
	create("created")
}
