//go:build pods

package pods

import "testing"

func (r release) uninstall() {
	r.Helper()
	r.helm("uninstall plimsoll")
	r.kubectl("delete namespace " + r.ns + " --timeout=3m")
}

func TestUninstallPointsAutoscalersBack(t *testing.T) {
	s, own := begin(t), plimsoll(t)
	s.dial(1)
	for name, autoscale := range map[string]func(space, string, string){"a": hpaOn, "b": kedaOn} {
		s.statefulSet(name, 1)
		s.role(name, "directAutoscalers: Redirect")
		autoscale(s, name, "apiVersion: apps/v1, kind: StatefulSet, name: "+name)
	}
	targets := func() string {
		return s.kubectl("get hpa/a scaledobject/b --output=jsonpath={.items[*].spec.scaleTargetRef.kind}")
	}
	s.eventually(func() error { return differ("Scaler Scaler", targets()) })
	s.dial(2)
	s.awaitPods("app", 4)

	own.uninstall()
	s.equal("StatefulSet StatefulSet", targets())
	s.dial(3)
	s.awaitPods("app=a", 3)
	s.awaitPods("app=b", 3)
}

func TestUninstallLetsNamespacesGo(t *testing.T) {
	s, own := begin(t), plimsoll(t)
	s.statefulSet("a", 2)
	s.role("a", "floor: 2")
	before := s.awaitPods("app=a", 2)

	own.uninstall()
	s.equal("", s.kubectl("get apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations --output=name --selector="+replicaLabel))
	after := s.awaitPods("app=a", 2)
	for i := range before {
		s.equal(before[i].UID, after[i].UID)
	}

	// The role and the Scaler's record are still there, and nobody is left to look after them.
	s.check(mentions(s.kubectl("get scalingroles,scalerrecords --output=name"), "scalingrole.plimsoll.io/a", "scalerrecord.internal.plimsoll.io/a"))
	s.kubectl("delete namespace " + s.ns + " --timeout=3m")
}
