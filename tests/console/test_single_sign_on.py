from tests.console.driving import Console


def test_a_person_signs_on_over_https_and_comes_back_to_their_page(browser, guarded):
    guarded.provider.put("/users/s-9", json={"groups": ["other"], "name": "A clinician"})
    with browser.new_context(ignore_https_errors=True, viewport={"width": 1280, "height": 860}) as context:
        context.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())  # the provider's style sheet
        visitor = Console(context.new_page(), guarded)

        def sign_on():
            visitor.click("Use your organisation's account")
            visitor.page.get_by_placeholder("sub").fill("s-9")
            visitor.click("Authorize")

        visitor.open("/account")
        sign_on()
        visitor.sees("has given you no role")
        visitor.look("sign-on-refused")
        guarded.provider.put("/users/s-9", json={"groups": ["labs"], "name": "A clinician"})
        sign_on()
        visitor.sees("Models: labs · Cohorts: labs")
        visitor.look("sign-on-account")
        assert [(each["secure"], each["httpOnly"]) for each in context.cookies(guarded.url)] == [(True, True)]
