"""Arcade's physics engine, which maps sprites to bodies and wraps the collision handlers."""

import math

import arcade

from tests.conformance import Scene, suite


class Platformer:
    def __init__(self):
        self.engine = arcade.PymunkPhysicsEngine(gravity=(0, -900), damping=0.9)
        self.coins, self.score = [], 0
        floor = arcade.SpriteSolidColor(400, 20, center_y=-10)
        self.engine.add_sprite(floor, body_type=self.engine.STATIC, friction=0.7)
        self.player = arcade.SpriteSolidColor(30, 30, center_y=20)
        self.engine.add_sprite(self.player, collision_type="player", max_horizontal_velocity=90)
        self.engine.add_collision_handler("player", "coin", post_handler=self.collect)

    def collect(self, player, coin, *_):
        if coin in self.coins:
            self.coins.remove(coin)
            coin.remove_from_sprite_lists()
            self.score += 1

    def step(self, t):
        if t % 9 == 0:
            self.coins.append(arcade.SpriteSolidColor(9, 9, 50 * math.sin(t), 70))
            self.engine.add_sprite(self.coins[-1], collision_type="coin")
        self.engine.apply_force(self.player, (900 * math.sin(t / 20), 0))
        self.engine.step()
        return self.score, [(*each.position, each.angle) for each in (self.player, *self.coins)]


TestExact = suite([Scene("platformer", Platformer, Platformer.step, 60, 60)])
