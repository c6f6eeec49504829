//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/plugin/scan"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// switchOn applies the templates that the chart renders for some entries, each with some options. They reach only the test's
// namespace, and have it in their names.
func (s space) switchOn(options string, entries ...string) {
	s.Helper()
	values := "products:\n"
	for _, entry := range entries {
		values += fmt.Sprintf("  %s: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, %s}\n", entry, s.ns, options)
	}
	for _, t := range s.templatesFor(values) {
		t.Name += "-" + s.ns
		manifest, err := json.Marshal(t)
		s.check(err)
		s.temporary("%s", manifest)
		s.kubectl("wait --for=condition=Ready --timeout=90s scalingroletemplate/" + t.Name)
	}
}

func (s space) templatesFor(values string) (templates []*plimsoll.ScalingRoleTemplate) {
	s.Helper()
	out, err := env.Run(s.Context(), values, "helm", "template", "plimsoll", "artifacts/chart", "--kube-version=1.37.0", "--show-only=templates/products.yaml", "-f", "-")
	s.check(err)
	for _, manifest := range strings.Split(out, "---\n")[1:] {
		templates = append(templates, new(plimsoll.ScalingRoleTemplate))
		s.check(yaml.UnmarshalStrict([]byte(manifest), templates[len(templates)-1]))
	}
	return templates
}

func (s space) general() {
	s.Helper()
	s.switchOn("enforcement: Enforce", "any-stateful", "any-autoscaled")
}

// awaitGroup waits until an entry's role has the workload a.
func (s space) awaitGroup(template string) {
	s.Helper()
	s.awaitRole("a-"+template+"-"+s.ns, func(status plimsoll.ScalingRoleStatus) error {
		return cmp.Or(differ(1, len(status.Groups)), differ(0, len(status.Findings)), mentions(condition(status.Conditions, "Guarded"), "True"))
	})
}

func withClaims(w workload) string {
	return w.String() + "  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\n"
}

const onDeployment = "apiVersion: apps/v1, kind: Deployment, name: a"

func web(replicas int, image string) string {
	return workload{kind: "Deployment", name: "a", replicas: replicas, image: image}.String()
}

func (s space) webIs(want string) {
	s.Helper()
	s.equal(want, s.kubectl("get deploy/a -o jsonpath={.spec.replicas},{.spec.template.spec.containers[0].image}"))
}

func (s space) awaitWeb(replicas int) {
	s.Helper()
	s.kubectl(fmt.Sprint("wait deploy/a --timeout=90s --for=jsonpath={.spec.replicas}=", replicas))
}

func TestADeployKeepsTheAutoscalersCount(t *testing.T) {
	type tool func(s space, manifest string) string
	kubectl := func(flags string) tool {
		return func(s space, manifest string) string {
			out, err := s.try(manifest, strings.Fields(flags+" -f -")...)
			s.check(err)
			return out
		}
	}
	helm := func(flags ...string) tool {
		return func(s space, manifest string) string { return s.upgrades(chartOf(manifest), flags...) }
	}
	for name, deploy := range map[string]tool{
		"kubectl apply":     kubectl("apply"),
		"a forced apply":    kubectl("apply --server-side --force-conflicts"),
		"Helm, client-side": helm("--server-side=false"),
		"Helm, server-side": helm("--server-side=true", "--force-conflicts"),
		"Flux, beside KEDA": func(s space, manifest string) string { return s.flux(s.ns, manifest) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			s.general()
			deploys := func(replicas int, image string) string { return deploy(s, web(replicas, image)) }
			deploys(2, "one")
			if s.dial(6); strings.Contains(name, "KEDA") {
				s.temporary("%s", s.scaledObject(onDeployment, "minReplicaCount: 6, maxReplicaCount: 6"))
			} else {
				s.temporary("%s", hpa(onDeployment, 6, 6))
			}
			s.awaitWeb(6)
			s.awaitGroup("any-autoscaled")
			// The autoscaler would put back a count that was lost, so each version is looked at.
			versions, err := env.Kube.AppsV1().Deployments(s.ns).Watch(s.Context(), metav1.ListOptions{})
			s.check(err)
			defer versions.Stop()
			for i, replicas := range []int{2, unset, 3} {
				out := deploys(replicas, fmt.Sprint("image-", i))
				if s.webIs(fmt.Sprint("6,image-", i)); replicas != unset && !strings.Contains(name, "Flux") {
					s.contains(out, "granted 6", "remove replicas from the manifest")
				}
			}
			for event := range versions.ResultChan() {
				spec := event.Object.(*appsv1.Deployment).Spec
				if s.equal(int32(6), *spec.Replicas); spec.Template.Spec.Containers[0].Image == "image-2" {
					break
				}
			}
			s.awaitScalers()
		})
	}
}

func TestWhatAnyAutoscaledLetsPass(t *testing.T) {
	s := parallel(t)
	s.general()
	s.apply("%s", web(6, "one"))
	// With no metric to read, this HPA leaves any count in its range alone.
	s.temporary("%s", hpa(onDeployment, 1, 9))
	s.awaitGroup("any-autoscaled")
	s.apply("%s", web(2, "two"))
	s.webIs("6,two")
	s.equal("deployment.apps/a scaled\n", s.kubectl("scale deploy/a --replicas=5"))
	s.kubectl("annotate deploy/a plimsoll.io/confirm-scale=5-to-2")
	s.apply("%s", web(2, "three"))
	s.webIs("2,three")
	s.apply("%s", web(0, "four"))
	s.webIs("0,four")
	if list := s.kubectl("get validatingwebhookconfiguration plimsoll -o yaml"); strings.Contains(list, "%"+s.ns+"/") {
		t.Error("its group is on the list of those that are held")
	}
}

func TestAnUpgradeAddsOrRemovesTheAutoscaler(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		s.general()
		s.upgrades(chartOf(web(6, "one")), apply)
		s.awaitCondition("a-any-autoscaled-"+s.ns, "Ready", "NoWorkloads")
		s.upgrades(chartOf(web(unset, "two"), hpa(onDeployment, 1, 9)), apply)
		s.webIs("6,two")
		s.awaitGroup("any-autoscaled")
		s.upgrades(chartOf(web(2, "three")), apply)
		s.webIs("2,three")
	})
}

func TestAnUnknownChartIsProtected(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		s.general()
		db := func(replicas int, image string) string {
			return chartOf(withClaims(workload{name: "a", replicas: replicas, image: image, pods: true}))
		}
		quietly := func(out string) {
			s.Helper()
			if strings.Contains(out, "Warning") {
				s.Error(out)
			}
		}
		quietly(s.upgrades(db(3, "one"), apply))
		s.awaitGroup("any-stateful")
		s.play("a", "...")
		for manifests, confirmation := range map[string]string{db(1, "one"): "3-to-1", chartOf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"): "3-to-0"} {
			out, _ := s.upgrade(manifests, apply)
			s.contains(out, "Plimsoll refuses this upgrade", "confirm-scale="+confirmation)
		}
		s.refused("scale sts/a --replicas=1", "Nothing was changed. Requested 1 replica, but role")
		s.refused("label sts/a plimsoll.io/ignore=true", "confirm-scale=3-to-0")
		s.contains(s.kubectl("plimsoll status"), "scaleDown.allow: Confirmed, removal: Confirmed")
		s.contains(s.kubectl("plimsoll explain statefulset/a --replicas=1"), "granted 3")
		s.contains(s.kubectl("plimsoll scale sts/a --replicas=4 --dry-run"), "is of Helm release "+s.ns+"/product")
		quietly(s.upgrades(db(3, "two"), apply))
		out, err := s.helm("uninstall product")
		s.check(err)
		quietly(out)
		s.awaitCounts()
	})
}

// Charts have lists of several items, with keys that kube-apiserver fills in, and with fields that are null or empty.
func TestAWorkloadAsRealChartsWriteItIsJudged(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		s.general()
		db := func(replicas int, extra string) string {
			return chartOf(fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a, annotations: null, finalizers: []}, spec: {
        replicas: %d, selector: {matchLabels: {app: a}}, updateStrategy: {rollingUpdate: {}, type: RollingUpdate},
        volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
        template: {metadata: {labels: {app: a}}, spec: {
          affinity: {podAffinity: null}, volumes: [{name: one, emptyDir: {}}, {name: two, configMap: {name: c}}], initContainers: null,
          containers: [
            {name: main, image: db, ports: [{containerPort: 1}, {containerPort: 2, protocol: UDP}], resources: {limits: {cpu: 0.5}},
             env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}%s],
             volumeMounts: [{name: one, mountPath: /one}, {name: two, mountPath: /two}]},
            {name: exporter, image: exporter, args: [a, b]}]}}}}`, replicas, extra))
		}
		s.upgrades(db(3, ""), apply)
		s.awaitGroup("any-stateful")
		s.equal(false, strings.Contains(s.upgrades(db(3, ", {name: C, value: c}"), apply), "Warning"))
		s.namedRole("floor", "workloads: {name: a}, floor: 3")
		out, _ := s.upgrade(db(1, ""), apply)
		s.contains(out, "Plimsoll refuses this upgrade")
	})
}

func TestAnAutoscalerStepsAStatefulSetDownFreely(t *testing.T) {
	s := parallel(t)
	s.apply("%s", withClaims(workload{name: "a", replicas: 4, pods: true}))
	s.general()
	s.dial(2)
	s.temporary("%s", hpa(onStatefulSet, 1, 9))
	s.awaitCounts(2)
	s.awaitGroup("any-stateful")
	s.awaitScalers()
	s.refused("scale sts/a --replicas=1", "only if a person confirms it")
}

func TestAProductsEntryTakesOverFromTheGeneralOne(t *testing.T) {
	s := parallel(t)
	s.apply("%s", withClaims(workload{name: "a", replicas: 1, labels: airflowRedis}))
	s.apply("%s", withClaims(workload{name: "ignored", replicas: 3, labels: `plimsoll.io/ignore: ""`}))
	s.general()
	s.awaitGroup("any-stateful")
	states, _ := s.scanned("")
	s.equal("a=Protected ignored=Ignored", states)
	s.kubectl("scale sts/ignored --replicas=1")

	s.switchOn("enforcement: Enforce", "any-stateful", "any-autoscaled", "apache-airflow")
	s.awaitCondition("a-any-stateful-"+s.ns, "Ready", "NoWorkloads")
	s.kubectl("scale sts/a --replicas=0 --dry-run=server")
	s.refused("delete sts/a", "role flow-airflow-redis")
}

func TestADownscalerHasItsExceptions(t *testing.T) {
	s := parallel(t)
	s.apply("%s", withClaims(workload{name: "a", replicas: 3}))
	s.switchOn("enforceIn: {matchLabels: {stage: production}}, exemptUsers: [editor]", "any-stateful")
	const night = "scale sts/a --replicas=0 --dry-run=server"
	s.awaitCondition("a-any-stateful-"+s.ns, "Ready", "Auditing")
	s.contains(s.kubectl(night), "would have granted 3")
	s.eventually(func() error { return mentions(s.kubectl("get scalingroletemplate any-stateful-"+s.ns), "Auditing") })

	s.kubectl("label namespace " + s.ns + " stage=production")
	s.awaitRefusal(night, "denied the request")
	s.contains(s.kubectl(night+" --as=editor"), "would have granted 3")
}

// exemptWriters returns a check that those whom one role exempts are held, while Plimsoll is down, only by another.
func (s space) exemptWriters() (check func()) {
	s.kubectl("create rolebinding editor --clusterrole=cluster-admin --user=editor")
	s.apply("%s", withClaims(workload{name: "a", replicas: 9}))
	s.switchOn("enforcement: Enforce, exemptUsers: [editor]", "any-stateful")
	s.namedRole("floor", "workloads: {name: a}, floor: 3")
	s.awaitGroup("any-stateful")
	s.awaitListed("floor")
	put := func(as *rest.Config, replicas int32) error {
		target := scaleclient.New(as).StatefulSet(s.ns, "a")
		read := target.Get(s.Context())
		read.Spec.Replicas = replicas
		return target.Put(s.Context(), &read.Scale).Err
	}
	return func() {
		s.contains(fmt.Sprint(put(env.Admin, 8)), "needs-an-answer")
		for i, as := range []*rest.Config{env.User("editor"), env.User(hpaUser)} {
			s.eventually(func() error { return put(as, int32(8-i)) })
			s.contains(fmt.Sprint(put(as, 2)), "needs-an-answer")
		}
	}
}

// scan goes by Entry.Objects, and prints what OptionsOf makes of the templates.
func TestScanRendersEntriesAsTheChartDoes(t *testing.T) {
	s := parallel(t)
	entries, err := artifacts.Catalogue()
	s.check(err)
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
	for _, options := range []catalogue.Options{
		{}, {EnforceIn: selector, ExemptUsers: []string{"u"}}, {Removal: plimsoll.RemovalAllow, Enforcement: plimsoll.EnforcementAudit, EnforceIn: selector},
		{Enforcement: plimsoll.EnforcementEnforce, NamespaceSelector: selector, DirectWrites: plimsoll.DirectWritesWarn, DirectAutoscalers: plimsoll.DirectAutoscalersRedirect, Removal: plimsoll.RemovalConfirmed},
	} {
		values := scan.Values{Products: map[string]catalogue.Options{}}
		for _, entry := range entries {
			values.Products[entry.Name] = options
		}
		text, err := json.Marshal(values)
		s.check(err)
		installed := map[string]*plimsoll.ScalingRoleTemplate{}
		for _, t := range s.templatesFor(string(text)) {
			role := &t.Spec.Role
			installed[t.Name], role.DirectWrites, role.Removal = t, cmp.Or(role.DirectWrites, plimsoll.DirectWritesDeny), cmp.Or(role.Removal, plimsoll.RemovalAllow)
		}
		for _, entry := range entries {
			for _, t := range slices.Concat(entry.Objects(options, true), entry.Objects(entry.OptionsOf(installed, true), true)) {
				s.equal(installed[t.Name].Spec, t.Spec)
			}
		}
	}
}
