package adapter

import (
	"fmt"
	"strings"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// Prompt renders what an agent is told. It starts with the task's text, exactly as it was submitted.
func Prompt(context *reinsv1.ContextPackage) string {
	var out strings.Builder
	out.WriteString(context.GetText())
	if !strings.HasSuffix(context.GetText(), "\n") {
		out.WriteString("\n")
	}

	if len(context.GetFeedback()) > 0 {
		out.WriteString("\n## Feedback on earlier runs, oldest first\n")
	}
	for _, feedback := range context.GetFeedback() {
		heading := "Run %s failed:"
		if feedback.Kind == reinsv1.FeedbackReview {
			heading = "The reviewer %s asks for this:"
		}
		fmt.Fprintf(&out, "\n"+heading+"\n\n%s\n", feedback.From, quoted(feedback.Text))
	}

	out.WriteString("\n## How this run works\n\n")
	if context.GetStart() != nil {
		out.WriteString("The current folder already holds the changes of an earlier run. Continue from them.\n")
	} else {
		out.WriteString("The current folder holds the project at its base commit, with no earlier changes.\n")
	}
	out.WriteString("Nobody can answer questions during the run. Leave your changes in the files; there is no need to commit, " +
		"and you cannot push. A person reviews the result, so end with a short summary of it.\n")

	if validators := context.GetPlan().GetValidators(); len(validators) > 0 {
		out.WriteString("\nThese validators will judge the change, on a fresh copy of it:\n")
		for _, validator := range validators {
			name := validator.Name
			if validator.Optional {
				name += " (optional)"
			}
			fmt.Fprintf(&out, "- %s: %s\n", name, strings.ReplaceAll(strings.TrimSpace(validator.Run), "\n", "\n  "))
		}
	}

	out.WriteString("\nChanging a path that matches one of these fails the run:\n- reins.yaml\n")
	for _, pattern := range context.GetPlan().GetProtected() {
		if pattern != "reins.yaml" {
			fmt.Fprintf(&out, "- %s\n", pattern)
		}
	}
	return out.String()
}

// quoted marks every line, so that a validator's output cannot pass for a part of the prompt.
func quoted(s string) string {
	return "> " + strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n> ")
}
