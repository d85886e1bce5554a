add_script(guest_harness guest self-test)
