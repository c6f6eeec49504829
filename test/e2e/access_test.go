//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

func (s space) bind(clusterRole string) {
	s.kubectl("create rolebinding " + clusterRole + " --clusterrole=" + clusterRole + " --user=" + clusterRole + "-user")
	s.eventually(func() error { _, err := s.try("", "get", "scalingroles", "--as="+clusterRole+"-user"); return err })
}

func TestAggregatedRoles(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("floor: 1")
	s.grants("a", 3, 3)
	s.refused("get scalers --as=nobody", "Forbidden")
	for i, user := range []string{"view", "edit", "admin"} {
		s.bind(user)
		for command, least := range map[string]int{
			"get scalers,scalingroles": 0, "plimsoll status": 0, "plimsoll explain a": 0, "scale scaler/a --replicas=4": 1,
			`patch scalingrole r --type=merge -p {"spec":{"floor":2}}`:                        2,
			`patch scalingrole r --type=merge --subresource=status -p {"status":{"floor":2}}`: 3,
			`patch scalerrecord a --type=merge -p {"roles":[]}`:                               3,
			"delete ledger r": 3,
		} {
			if command += " --as=" + user + "-user"; i >= least {
				s.kubectl(command)
			} else {
				s.refused(command, "Forbidden")
			}
		}
	}
}

func TestAuthorOfARoleMustBeAbleToScale(t *testing.T) {
	s := parallel(t)
	s.kubectl("create role author --verb=get,create,patch --resource=scalingroles.plimsoll.io")
	s.kubectl("create role scale --verb=update --resource=statefulsets.apps/scale --resource-name=a")
	s.kubectl("create rolebinding author --role=author --user=author")
	s.kubectl("create rolebinding scale --role=scale --user=author")
	create := func(name, spec string) (string, error) {
		return s.try(roleManifest(name, spec), "create", "--as=author", "-f", "-")
	}
	s.eventually(func() error { _, err := create("a", "workloads: {name: a}"); return err })
	for spec, want := range map[string]string{
		"workloads: {name: b}": "statefulsets/scale", "": "statefulsets/scale", "workloads: {kind: Deployment, name: a}": "deployments/scale",
		"workloads: {apiVersion: test.plimsoll.io/v1, kind: Pool, name: a}":     "pools/scale",
		"workloads: {apiVersion: test.plimsoll.io/v1, kind: Stranger, name: a}": "*/scale",
	} {
		out, _ := create("other", spec)
		s.contains(out, "needs update on "+want)
	}
	s.role("floor: 1")
	s.kubectl("label scalingrole r team=x --as=author")
	s.refused("annotate scalingrole r plimsoll.io/audit-until=2030-01-01T00:00:00Z --as=author", "needs update on statefulsets/scale")
}

// json turns a manifest in YAML's flow style into JSON, which kubectl takes it for in any case.
func (s space) json(format string, args ...any) string {
	s.Helper()
	data, err := s.parse(fmt.Sprintf(format, args...)).MarshalJSON()
	s.check(err)
	return string(data)
}

// templateAuthor returns a user who may write templates, and nothing else.
func (s space) templateAuthor() string {
	user := s.ns + "-author"
	s.kubectl("create clusterrole " + user + " --verb=get,create,patch --resource=scalingroletemplates.plimsoll.io")
	s.kubectl("create clusterrolebinding " + user + " --clusterrole=" + user + " --user=" + user)
	return user
}

// tryStopTemplate has a user create a template that stops workloads, as a dry run.
func (s space) tryStopTemplate(user, namespaceSelector, workloads string) string {
	out, _ := s.try(s.json(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRoleTemplate, metadata: {name: stop}, spec: {
		namespaceSelector: %s, role: {workloads: {%s}, autoscaling: Allowed, stopped: true}}}`, namespaceSelector, workloads),
		"create", "--dry-run=server", "--validate=false", "--as="+user, "-f", "-")
	return out
}

func TestAuthorOfATemplateMustBeAbleToWriteItsRoles(t *testing.T) {
	s, other := parallel(t), alone(t)
	user := s.templateAuthor()
	const name, created, everywhere = "kubernetes.io/metadata.name", "/stop created", "in all namespaces"
	expression := func(operator string, values ...string) string {
		return fmt.Sprintf("{matchExpressions: [{key: team, operator: Exists}, {key: %s, operator: %s, values: [%s]}]}", name, operator, strings.Join(values, ", "))
	}
	answers := func(selector, workloads string, parts ...string) {
		s.Helper()
		s.eventually(func() error { return mentions(s.tryStopTemplate(user, selector, workloads), parts...) })
	}
	grant := func(s space, role, rights string) {
		s.kubectl("create role " + role + " " + rights)
		s.kubectl("create rolebinding " + role + " --role=" + role + " --user=" + user)
	}
	const register, scale = "--verb=create --resource=scalingroles.plimsoll.io", "--verb=update --resource=statefulsets.apps/scale --resource-name=a"
	here := "{matchLabels: {" + name + ": " + s.ns + "}}"

	answers("null", "name: a", "Forbidden", "needs create on scalingroles, and update on statefulsets/scale", everywhere)
	answers(here, "name: a", "Forbidden", "in namespace "+s.ns)

	// Either right alone is not enough.
	grant(other, "scale", scale)
	grant(s, "register", register)
	answers(here, "name: a", "in namespace "+s.ns)
	grant(s, "scale", scale)
	answers(here, "name: a", created)
	answers(expression("In", s.ns, other.ns), "name: a", "in namespace "+other.ns)
	grant(other, "register", register)
	answers(expression("In", s.ns, other.ns), "name: a", created)

	answers(here, "name: b", "in namespace "+s.ns)
	answers(here, "selector: {matchLabels: {role: r}}", "in namespace "+s.ns)
	answers(here, "kind: Deployment, name: a", "deployments/scale")
	for _, selector := range []string{"null", "{}", "{matchLabels: {team: x}}", expression("NotIn", s.ns), expression("Exists")} {
		answers(selector, "name: a", everywhere)
	}

	// The most that a selector may name must fit kube-apiserver's cost limit, and the last is checked too.
	nine := slices.Repeat([]string{s.ns}, 9)
	answers(expression("In", append(nine, other.ns)...), "name: a", created)
	answers(expression("In", append(nine, "default")...), "name: a", "in namespace default")
	answers(expression("In", append(nine, other.ns, "default")...), "name: a", everywhere, "at most 10")

	s.template("floor: 1")
	s.kubectl("label scalingroletemplate " + s.ns + " team=x --as=" + user)
	stop := "patch scalingroletemplate " + s.ns + ` --type=merge -p {"spec":{"role":{"stopped":true}}} --as=` + user
	s.refused(stop, everywhere)
	s.kubectl("create clusterrolebinding " + user + "-admin --clusterrole=admin --user=" + user)
	s.eventually(func() error { _, err := s.try("", strings.Fields(stop)...); return err })
}

func TestGeneratedRoleBelongsToItsTemplate(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.template("floor: 3")
	s.awaitRoles("a-T")
	s.bind("admin")
	role := "scalingrole a-" + s.ns + " --as=admin-user"
	s.refused("patch "+role+` --type=merge -p {"spec":{"floor":1}}`, "change its spec in ScalingRoleTemplate "+s.ns)
	for _, command := range []string{
		"delete " + role, "annotate --overwrite " + role + " plimsoll.io/from-template=stopped", "patch " + role + ` --type=merge -p {"metadata":{"ownerReferences":[]}}`,
	} {
		s.refused(command, "needs update on ScalingRoleTemplate "+s.ns)
	}
	s.kubectl("create clusterrole " + s.ns + " --verb=update --resource=scalingroletemplates.plimsoll.io --resource-name=" + s.ns)
	s.kubectl("create clusterrolebinding " + s.ns + " --clusterrole=" + s.ns + " --user=admin-user")
	s.eventually(func() error { _, err := s.try("", strings.Fields("delete --wait=false "+role)...); return err })
	s.awaitRoles("a-T")
	s.deleteNamespace()
}

func TestPlimsollHasLeastPrivilege(t *testing.T) {
	t.Parallel()
	s := space{T: t, ns: cluster.Namespace}
	for request, want := range map[string]string{
		"watch secrets/plimsoll-tls": "yes", "list secrets": "no", "get secrets/other": "no", "create secrets": "no", "get secrets -n default": "no",
		"update statefulsets --subresource=scale": "yes", "patch statefulsets": "no", "delete deployments": "no", "create pods": "no",
		"update apiservices/v1.apps": "no", "update mutatingwebhookconfigurations/other": "no",
	} {
		out, _ := s.try("", strings.Fields("auth can-i "+request+" --as=system:serviceaccount:plimsoll-system:plimsoll")...)
		if !strings.HasSuffix(out, want+"\n") {
			t.Errorf("can it %s? %s", request, out)
		}
	}

	// The namespace enforces the restricted profile, so a pod shows that the Deployment meets it.
	s.eventually(func() error { return mentions(s.kubectl("get pods"), "Pending") })
	config, err := env.Replicas[0].Direct(t.Context(), asEditor)
	s.check(err)
	s.contains(rawGet(t, config, "/metrics"), "forbidden")
}
