package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Sync is a commit that was applied to the cluster, or that was made from it.
type Sync struct {
	// Commit is the commit's hash.
	Commit string `json:"commit"`
	// Direction is GitToCluster or ClusterToGit.
	Direction Direction `json:"direction"`
	// Time is when backflow applied or pushed it.
	Time metav1.Time `json:"time"`
	// Author is the name of the commit's author.
	Author string `json:"author,omitempty"`
	// Subject is the first line of the commit's message.
	Subject string `json:"subject,omitempty"`
	// Undoes is the commit that this one takes back.
	Undoes string `json:"undoes,omitempty"`
	// Changed counts the objects that were applied or committed.
	Changed int32 `json:"changed,omitempty"`
	// Deleted counts the objects that were pruned, or whose documents were removed.
	Deleted int32 `json:"deleted,omitempty"`
	// Objects are the first few of both.
	Objects []ObjectID `json:"objects,omitempty"`
	// Health is the reason of the Healthy condition, as it last was while this sync was the newest. Once Succeeded, it stays.
	Health string `json:"health,omitempty"`
	// Message says what was not healthy.
	Message string `json:"message,omitempty"`
}
