//! Giving reservations up, whole, in part and by force.

use super::{enqueue, world};

#[test]
fn by_id_by_pattern_and_twice() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs", "src/b.rs", "docs"]).ok();
    world.run("a", &["release", "lease-3"]).ok();
    world.run("a", &["release", "lease-3"]).ok().says("had ended already");
    world.run("a", &["release", "src/*.rs"]).ok().says("Released src/a.rs, src/b.rs.");
    world.run("a", &["release", "src"]).ok().says("Nothing was held");
}

#[test]
fn naming_a_part_gives_up_only_that_part() {
    let world = world();
    world.run("a", &["reserve", "src/**"]).ok();
    enqueue(&world, "b", &["src/a.rs"]);
    world.run("a", &["release", "src/a.rs"]).ok().says("still holds src/** except src/a.rs");
    world.run("b", &["reserve", "src/a.rs"]).ok();
    world.run("b", &["reserve", "src/b.rs"]).refused();
    // Asking for the whole again takes the part back only once it is free.
    world.run("a", &["reserve", "src/**"]).ok().says("except src/a.rs");
    world.run("b", &["release", "--all"]).ok();
    world.run("a", &["reserve", "src/**"]).ok().never_says("except");
    world.run("b", &["check", "src/a.rs"]).refused();
}

#[test]
fn giving_up_every_part_ends_the_reservation() {
    let world = world();
    world.run("a", &["reserve", "src/{a,b}.rs"]).ok();
    world.run("a", &["release", "src/a.rs", "src/b.rs"]).ok().says("Released src/{a,b}.rs.").never_says("still holds");
    assert!(world.held_by("a").is_empty());
}

#[test]
fn only_the_human_can_force_and_the_holder_is_told() {
    let world = world();
    world.run("a", &["reserve", "src", "docs"]).ok();
    for request in [&["src"][..], &["lease-1"], &["--force", "src"], &["--force", "lease-1"]] {
        world.run("b", &[&["release"], request].concat()).refused().says("held by a");
    }
    world.run("b", &["release", "--all", "--force"]).ok();
    world.human(&["release", "src"]).refused().says("--force lease-1");
    assert_eq!(world.held_by("a"), ["src", "docs"]);
    world.human(&["release", "--force", "src"]).ok();
    world.run("a", &["whoami"]).says("You no longer hold src: human took it away");
    world.human(&["release", "--all", "--force"]).ok();
    assert!(world.held_by("a").is_empty());
}
