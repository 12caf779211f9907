from broker.training.recipe import Recipe


def test_a_recipe_tempers_the_prior_unless_it_says_otherwise():
    def weight(**posterior):
        sets = {"sky": {"path": "sky"}}
        recipe = Recipe(name="mine", classes=["SNIa", "other"], sets=sets, posterior=posterior)
        return recipe.spec.posterior.kl_weight

    assert (weight(kind="bbb"), weight(kind="boosted", kl_weight=1)) == (0.02, 1)
