package manifest

import (
	"encoding/base64"
	"reflect"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// builtinTidiers do what the server does to a document beyond plain defaults. Where a person
// would expect to read a field that the server fills in, they fill it in too.
var builtinTidiers = map[reflect.Type]func(Object){
	reflect.TypeFor[corev1.Secret]():                tidySecret,
	reflect.TypeFor[corev1.ServiceAccount]():        tidyServiceAccount,
	reflect.TypeFor[corev1.PodSpec]():               tidyPodSpec,
	reflect.TypeFor[corev1.Pod]():                   tidyPod,
	reflect.TypeFor[corev1.LimitRangeItem]():        tidyLimitRangeItem,
	reflect.TypeFor[corev1.ReplicationController](): tidyReplicationController,
	reflect.TypeFor[batchv1.Job]():                  tidyJob,
	reflect.TypeFor[corev1.Volume]():                tidyVolume,
	reflect.TypeFor[corev1.PodTemplateSpec](): func(template Object) {
		delete(mapAt(template, "metadata", "annotations"), restartedAtAnnotation)
		dropEmptyMap(mapAt(template, "metadata"), "annotations")
		dropEmptyMap(template, "metadata")
	},
	reflect.TypeFor[corev1.PersistentVolumeSpec](): func(spec Object) {
		deleteFields(mapAt(spec, "claimRef"), "uid", "resourceVersion")
	},
	reflect.TypeFor[corev1.PersistentVolumeClaimSpec](): tidyClaimSpec,
	reflect.TypeFor[appsv1.StatefulSetSpec](): func(spec Object) {
		for _, claim := range mapsAt(spec, "volumeClaimTemplates") {
			deleteFields(claim, "apiVersion", "kind", "status")
		}
	},
	reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerSpec](): tidyAutoscalerSpec,
	reflect.TypeFor[networkingv1.NetworkPolicy](): func(policy Object) {
		fillAbsent(policy, "spec", Object{})
		fillAbsent(mapAt(policy, "spec"), "podSelector", Object{})
	},
	reflect.TypeFor[rbacv1.RoleRef](): func(ref Object) { fillAbsent(ref, "apiGroup", rbacv1.GroupName) },
	reflect.TypeFor[rbacv1.ClusterRole](): func(role Object) {
		if role["aggregationRule"] != nil {
			delete(role, "rules")
		}
	},
	reflect.TypeFor[apiextensionsv1.CustomResourceDefinitionVersion](): func(version Object) {
		fillAbsent(version, "served", false)
		fillAbsent(version, "storage", false)
	},
}

func deleteFields(m Object, names ...string) {
	for _, name := range names {
		delete(m, name)
	}
}

func fillAbsent(m Object, name string, value any) {
	if m != nil && m[name] == nil && value != nil {
		m[name] = value
	}
}

func tidySecret(secret Object) {
	plain := mapAt(secret, "stringData")
	if plain == nil || !allMaps(slotAt(secret, "data")) {
		return
	}
	data := shallowCopy(mapAt(secret, "data"))
	for key, value := range plain {
		if text, ok := value.(string); ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(plain, key)
		}
	}
	slot{data, len(data) > 0}.storeIn(secret, "data")
	dropEmptyMap(secret, "stringData")
}

var generatedSecretSuffix = regexp.MustCompile(`^-(token|dockercfg)-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

func tidyServiceAccount(account Object) {
	generated := func(ref any) bool {
		suffix, ok := strings.CutPrefix(stringAt(filled(ref).object(), "name"), stringAt(mapAt(account, "metadata"), "name"))
		return ok && generatedSecretSuffix.MatchString(suffix)
	}
	dropItems(account, "secrets", generated)
	dropItems(account, "imagePullSecrets", generated)
}

func tidyPodSpec(spec Object) {
	fillAbsent(spec, "serviceAccountName", spec["serviceAccount"])
	delete(spec, "serviceAccount")
}

// tidyVolume reads "emptyDir:" as the server does. A volume that names no source at all
// is left so, although it would become an emptyDir too: its source may be an ignored field.
func tidyVolume(volume Object) {
	if slotAt(volume, "emptyDir").same(filled(nil)) {
		slot{Object{}, len(volume) <= 2}.storeIn(volume, "emptyDir")
	}
}

// tidyPod takes out what admission adds to every Pod.
func tidyPod(pod Object) {
	spec := mapAt(pod, "spec")
	tokenVolume := func(item any) bool {
		return strings.HasPrefix(stringAt(filled(item).object(), "name"), "kube-api-access-")
	}
	dropItems(spec, "volumes", tokenVolume)
	dropItems(spec, "tolerations", func(item any) bool {
		t := filled(item).object()
		return t["tolerationSeconds"] == int64(300) && (t["key"] == corev1.TaintNodeNotReady || t["key"] == corev1.TaintNodeUnreachable)
	})
	for _, container := range append(mapsAt(spec, "containers"), mapsAt(spec, "initContainers")...) {
		dropItems(container, "volumeMounts", tokenVolume)
		inheritEntries(mapAt(container, "resources"), "requests", "limits")
		for _, port := range mapsAt(container, "ports") {
			if spec["hostNetwork"] == true {
				fillAbsent(port, "hostPort", port["containerPort"])
			}
		}
	}
}

// inheritEntries gives the map m[heir] the entries of m[source] that it lacks.
func inheritEntries(m Object, heir, source string) {
	for name, value := range mapAt(m, source) {
		fillAbsent(m, heir, Object{})
		fillAbsent(mapAt(m, heir), name, value)
	}
}

func tidyLimitRangeItem(item Object) {
	if item["type"] == "Container" {
		inheritEntries(item, "default", "max")
		inheritEntries(item, "defaultRequest", "default")
		inheritEntries(item, "defaultRequest", "min")
	}
}

// tidyClaimSpec keeps one of the two fields that the server copies into each other.
func tidyClaimSpec(spec Object) {
	if sameJSON(spec["dataSource"], spec["dataSourceRef"]) {
		delete(spec, "dataSourceRef")
	} else if ref := mapAt(spec, "dataSourceRef"); spec["dataSource"] == nil && ref != nil && ref["namespace"] == nil {
		spec["dataSource"] = ref
		delete(spec, "dataSourceRef")
	}
}

func tidyReplicationController(controller Object) {
	if labels := mapAt(controller, "spec", "template", "metadata", "labels"); labels != nil {
		fillAbsent(mapAt(controller, "spec"), "selector", shallowCopy(labels))
	}
	inheritTemplateLabels(controller)
}

func tidyJob(job Object) {
	if spec := mapAt(job, "spec"); spec["manualSelector"] != true {
		delete(spec, "selector")
		for _, holder := range []Object{job, mapAt(spec, "template")} {
			metadata := mapAt(holder, "metadata")
			deleteFields(mapAt(metadata, "labels"), "controller-uid", "job-name", batchv1.ControllerUidLabel, batchv1.JobNameLabel)
			dropEmptyMap(metadata, "labels")
			dropEmptyMap(holder, "metadata")
		}
	}
	inheritTemplateLabels(job)
}

func inheritTemplateLabels(o Object) {
	metadata := mapAt(o, "metadata")
	if labels := mapAt(o, "spec", "template", "metadata", "labels"); labels != nil {
		fillAbsent(metadata, "labels", shallowCopy(labels))
		dropMarks(KeyOf(o), metadata)
	}
}

func tidyAutoscalerSpec(spec Object) {
	fillAbsent(spec, "metrics", []any{Object{
		"type":     "Resource",
		"resource": Object{"name": "cpu", "target": Object{"type": "Utilization", "averageUtilization": int64(80)}},
	}})
	policy := func(unit string, value int64) any {
		return Object{"type": unit, "value": value, "periodSeconds": int64(15)}
	}
	behavior := mapAt(spec, "behavior")
	for direction, defaults := range map[string]Object{
		"scaleUp":   {"selectPolicy": "Max", "policies": []any{policy("Pods", 4), policy("Percent", 100)}, "stabilizationWindowSeconds": int64(0)},
		"scaleDown": {"selectPolicy": "Max", "policies": []any{policy("Percent", 100)}},
	} {
		rules := mapAt(behavior, direction)
		for name, value := range defaults {
			if sameJSON(rules[name], value) {
				delete(rules, name)
			}
		}
		dropEmptyMap(behavior, direction)
	}
}
